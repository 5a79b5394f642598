//! The summary, on a type of the user's.

use dla_etbl::{IDlaLayerDataHandler, Layer, Summary};
use proptest::prelude::*;

#[derive(Debug)]
struct Interval(u64, u64);

impl IDlaLayerDataHandler for Interval {
    fn name(&self) -> &str {
        "a+b"
    }

    fn start_ns(&self) -> Option<u64> {
        Some(self.0)
    }

    fn duration_ns(&self) -> Option<u64> {
        Some(self.1)
    }
}

#[test]
fn what_is_not_known_is_not_zero() {
    let mut lasting = Layer::new("no start");
    lasting.duration_ns = Some(5);
    let summary = Summary::of([&Layer::new("no time"), &lasting]);
    assert_eq!(
        (summary.span_ns, summary.busy_ns, summary.total_ns, summary.slowest),
        (None, None, Some(5), vec![1])
    );

    let mixed: [&dyn IDlaLayerDataHandler; 2] = [&lasting, &Interval(10, 7)];
    assert_eq!((Summary::of(mixed).busy_ns, Summary::of(mixed).total_ns), (Some(7), Some(12)));
}

proptest! {
    #[test]
    fn figures_equal_a_count_of_each_nanosecond(pairs in prop::collection::vec((0..60_u64, 0..15_u64), 1..12)) {
        let layers: Vec<Interval> = pairs.iter().map(|&(start, duration)| Interval(start, duration)).collect();
        let running = |at| layers.iter().filter(|layer| (layer.0..layer.0 + layer.1).contains(&at)).count();
        let time_with = |least| Some((0..80).filter(|&at| running(at) >= least).count() as u64);
        let span = pairs.iter().map(|(start, duration)| start + duration).max().unwrap() - pairs.iter().min().unwrap().0;

        let summary = Summary::of(&layers);
        prop_assert_eq!((summary.span_ns, summary.busy_ns, summary.overlap_ns), (Some(span), time_with(1), time_with(2)));
        prop_assert_eq!(summary.idle_ns, time_with(1).map(|busy| span - busy));
        prop_assert!(summary.slowest.is_sorted_by(|&a, &b| layers[a].1 >= layers[b].1));
        for gap in summary.gaps {
            prop_assert_eq!(layers[gap.after].end_ns(), Some(gap.start_ns));
            prop_assert_eq!(layers[gap.before].0, gap.start_ns + gap.duration_ns);
        }
    }
}
