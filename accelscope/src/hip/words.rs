//! The phrases that the terminal and the page share.

use occupancy::AdviceKind;
use occupancy::rocprofv3::{AgentSummary, Report, Shape};

use crate::text::{self, count, counted, duration, percent};

/// The GPUs that the opening lines name.
const SHOWN_AGENTS: usize = 8;

/// Labelled lines: the kernel time, each GPU's busy share, the top kernel and the findings.
pub fn verdict(report: &Report) -> Vec<(&'static str, String)> {
    let mut lines = Vec::new();
    if !report.complete {
        lines.push(("Incomplete", "the trace is cut short, so totals may be too low".to_owned()));
    }
    let Some(top) = report.kernels.first() else {
        lines.push(("Kernel time", "the trace has no dispatches".to_owned()));
        return lines;
    };
    let (calls, kernels) = (counted(report.calls, "call"), counted(report.kernels.len() as u64, "kernel"));
    lines.push(("Kernel time", format!("{} in {calls} of {kernels}", duration(report.total_ns))));
    lines.extend(report.agents.iter().take(SHOWN_AGENTS).map(|agent| ("GPU busy", busy(agent))));
    if report.agents.len() > SHOWN_AGENTS {
        lines.push(("", format!("and {}", counted((report.agents.len() - SHOWN_AGENTS) as u64, "more GPU"))));
    }
    let limit = top.shapes.first().and_then(|shape| Some((shape, &shape.occupancy.as_ref()?.ceiling)));
    let limit = limit.map_or(String::new(), |(shape, ceiling)| {
        let by = ceiling.limited_by.as_ref().map(|by| format!(", limited by {by}")).unwrap_or_default();
        format!("; occupancy {}{by}", occupancy(shape))
    });
    let (name, share) = (short_name(&top.demangled, 60), percent(top.timing.total_ns, report.total_ns));
    lines.push(("Top kernel", format!("{name}: {share} of kernel time{limit}")));
    let findings: Vec<String> = (report.findings.iter())
        .map(|finding| match finding.kernel {
            Some(_) => {
                format!("{} ({} of kernel time)", finding.rule, percent(finding.time_ns, report.total_ns))
            }
            None => format!("{} ({})", finding.rule, duration(finding.time_ns)),
        })
        .collect();
    if !findings.is_empty() {
        lines.push(("Findings", findings.join(", ")));
    }
    lines
}

/// `Agent 2: AMD Instinct MI350X`. Old traces give only the number.
pub fn agent_name(agent: &AgentSummary) -> String {
    let id = match agent.id.as_str() {
        "" => "GPU".to_owned(),
        id if id.parse::<u64>().is_ok() => format!("Agent {id}"),
        id => id.to_owned(),
    };
    agent.device.as_ref().map_or(id.clone(), |device| format!("{id}: {device}"))
}

fn busy(agent: &AgentSummary) -> String {
    let target = agent.target.clone().filter(|target| Some(target.as_str()) != agent.device.as_deref());
    let facts: Vec<String> =
        target.into_iter().chain(agent.compute_units.map(|n| counted(n, "CU"))).collect();
    let facts = if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
    let share = agent.busy_ns.map_or("an unknown share".to_owned(), |busy| percent(busy, agent.span_ns));
    format!(
        "{share} of the {} from first kernel to last, on {}{facts}",
        duration(agent.span_ns),
        agent_name(agent)
    )
}

/// A name without its return type, namespaces and parameters, which make all of PyTorch's kernels look alike.
pub fn short_name(name: &str, width: usize) -> String {
    let name = crate::opencl::or_unnamed(name);
    let name = name.strip_prefix("void ").unwrap_or(name).replace("(anonymous namespace)::", "");
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut short, mut depth) = (String::new(), 0usize);
    for c in name.chars() {
        match c {
            '(' if depth == 0 && !short.is_empty() => break,
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        short.push(c);
        if let Some(path) = short.strip_suffix("::").filter(|path| path.ends_with(is_word)) {
            short.truncate(path.trim_end_matches(is_word).len());
        }
    }
    if !short.contains('<') || short.chars().count() <= width {
        return text::shorten(&short, width).into_owned();
    }
    // Instances of a template differ in their first arguments.
    short.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

/// `256`, `32x4`.
pub fn axes(sizes: [u64; 3]) -> String {
    let used = sizes.iter().rposition(|&size| size != 1).unwrap_or(0);
    sizes[..=used].iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}

/// A share of the wave slots. A launch that ran never reads as 0%.
pub fn slots(share: f64) -> String {
    if share > 0.0 && share < 0.05 {
        "<0.1%".to_owned()
    } else {
        format!("{}%", (share * 10.0).round() / 10.0)
    }
}

/// `25%`, or `≤25%` where something unknown may lower it.
pub fn occupancy(shape: &Shape) -> String {
    text::or_unknown(shape.occupancy.as_ref().map(|found| {
        format!(
            "{}{}",
            if found.ceiling.upper_bound { "≤" } else { "" },
            slots(found.ceiling.occupancy_percent)
        )
    }))
}

/// What to change about a shape. A grid that is too small comes alone, since more room would stay empty.
pub fn advice(shape: &Shape) -> Vec<String> {
    let Some(found) = &shape.occupancy else { return Vec::new() };
    let is_small = found.small_grid == Some(true);
    let grid =
        shape.workgroups.zip(found.ceiling.device_groups).filter(|_| is_small).map(|(launched, room)| {
            let idle = match found.idle_compute_units {
                Some(idle @ 1..) => format!(", and {} stay idle", counted(idle, "CU")),
                _ => String::new(),
            };
            format!(
                "It launches {} where the GPU has room for {}{idle}.",
                counted(launched, "work-group"),
                count(room)
            )
        });
    let others = found.ceiling.advice.iter().filter(|advice| match advice.kind {
        AdviceKind::Gain | AdviceKind::WorkgroupSize | AdviceKind::Padding => {
            !is_small && advice.waves_per_simd > Some(found.ceiling.waves_per_simd)
        }
        AdviceKind::Headroom | AdviceKind::Compiler => false,
        // The report's notes say once what every launch assumes.
        AdviceKind::Assumption => advice.waves_per_simd.is_some(),
        _ => true,
    });
    let mut lines: Vec<String> =
        grid.into_iter().chain(others.clone().map(|advice| advice.message.clone())).collect();
    let is_just_full = shape.workgroups.is_some() && shape.workgroups == found.ceiling.device_groups;
    if is_just_full && others.into_iter().any(|advice| advice.kind == AdviceKind::Gain) {
        lines.push("Its grid just fills the GPU, so more waves also take more work-groups.".to_owned());
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_keep_what_tells_kernels_apart() {
        let name = "void at::native::(anonymous namespace)::fill<(t)4, c10::Half, f(int)::{lambda()#1}>(at::Tensor&)";
        assert_eq!(short_name(name, 60), "fill<(t)4, Half, f(int)::{lambda()#1}>");
        assert_eq!(short_name(name, 12), "fill<(t)4, …");
        assert_eq!([axes([1, 1, 1]), axes([32, 1, 4])], ["1", "32x1x4"]);
    }
}
