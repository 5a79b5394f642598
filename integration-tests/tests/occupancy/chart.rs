//! The chart's markup. `integration-tests/browser` drives the page itself.

use occupancy::{Kernel, chart};

use crate::kernel;

fn page(kernels: &[Kernel]) -> String {
    let mut page = Vec::new();
    chart::write_page(kernels, &mut page).unwrap();
    String::from_utf8(page).unwrap()
}

/// Every piece of `text` between `start` and `end`.
fn between<'a>(text: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    text.split(start).skip(1).map(|rest| rest.split(end).next().unwrap()).collect()
}

#[test]
fn the_limiters_chart_is_marked() {
    let cases = [
        (kernel("gfx942", 256, 104, 32, 0), vec!["VGPRs + AGPRs limits: 4 waves per SIMD at 104"]),
        (kernel("gfx942", 64, 8, 92, 0), vec!["SGPRs limits: 7 waves per SIMD at 92"]),
        (kernel("gfx1100", 128, 8, 8, 9300), vec!["LDS limits: 12 waves per SIMD at 9300"]),
        (kernel("gfx942", 768, 8, 8, 0), vec!["Work-group size limits: 6 waves per SIMD at 768"]),
        (
            kernel("gfx906", 128, 8, 8, 0),
            vec!["Work-group size limits, by barriers: 8 waves per SIMD at 128"],
        ),
        (kernel("gfx906", 256, 8, 8, 0), vec![]),
    ];
    for (kernel, marked) in cases {
        let svg = chart::svg(&kernel);
        let limiting = between(&svg, r#"<svg class="limits""#, "</svg>");
        assert_eq!(
            Vec::from_iter(limiting.iter().map(|panel| between(panel, "aria-label=\"", "\"")[0])),
            marked
        );
    }
}

#[test]
fn the_steps_are_those_of_the_register_file() {
    let svg = chart::svg(&kernel("gfx906", 256, 84, 8, 0));
    let steps = between(between(&svg, "<svg", "</svg>")[1], "<title>", "</title>");
    // 256 / n, rounded down to a multiple of four.
    let ends = [24, 28, 32, 36, 40, 48, 64, 84, 128, 256];
    assert_eq!(
        Vec::from_iter(steps.iter().map(|step| between(step, "to ", ":")[0].parse::<u64>().unwrap())),
        ends
    );
    insta::assert_snapshot!(between(&svg, "<svg", "</svg>")[1].replace("><", ">\n<"));
}

#[test]
fn many_kernels_are_listed_worst_first_and_names_stay_text() {
    let mut kernels = [32, 256, 100].map(|vgprs| kernel("gfx942", 256, vgprs, 8, 0));
    kernels[1].name = "</script><img src=x>".into();
    kernels[1].source = Some("\"><img src=y>".into());
    let page = page(&kernels);
    assert_eq!(between(&page, "</i>", "<"), ["25%", "50%", "100%"]);
    assert!(
        page.contains("&lt;/script&gt;&lt;img src=x&gt;") && !page.contains("<img") && !page.contains("http")
    );
}

#[test]
fn a_large_library_gives_a_bounded_page_that_says_so() {
    let page = page(&vec![kernel("gfx942", 256, 100, 8, 0); 6000]);
    assert!(page.contains("The worst 5000 are listed. The worst 300 have charts."));
    assert!(page.len() < 8_000_000, "{}", page.len());
}
