//! The four SVG charts of one kernel.

use std::fmt::{Formatter, Result};

use super::curve::{self, Step};
use crate::advice::is_modelled;
use crate::model::Inputs;
use crate::{AdviceKind, AgprFile, IOccupancyInfoDataHandler, Resource, words};

const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 228.0;
const LEFT: f64 = 28.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 58.0;
const BOTTOM: f64 = HEIGHT - 22.0;
/// About what the label of a point takes.
const LABEL_WIDTH: f64 = 85.0;

pub(super) fn all<H: IOccupancyInfoDataHandler + ?Sized>(out: &mut Formatter<'_>, kernel: &H) -> Result {
    let (inputs, now) = (Inputs::of(kernel), kernel.occupancy());
    write!(out, r#"<div class="occupancy-chart">"#)?;
    if !is_modelled(&inputs, &now) {
        return write!(
            out,
            "<p>There are no charts: these figures were recorded, and no model here reproduces them.</p></div>"
        );
    }
    let varied = inputs.for_changes();
    let limiters = if now.groups() == 0 { now.limiters() } else { varied.calculate().limiters() };
    let advice = kernel.advice();
    for resource in [Resource::WorkgroupSize, Resource::Vgprs, Resource::Sgprs, Resource::Lds] {
        let twin = match resource {
            Resource::WorkgroupSize => Resource::Barriers,
            Resource::Vgprs => Resource::Agprs,
            other => other,
        };
        let steps = curve::steps(&varied, resource);
        // Only a change of this one resource is a point on its curve.
        let gain = advice.iter().find_map(|advice| {
            match (advice.kind, &advice.changes[..], advice.waves_per_simd) {
                (
                    AdviceKind::Gain | AdviceKind::WorkgroupSize | AdviceKind::Padding,
                    [change],
                    Some(waves),
                ) => {
                    let on_curve = |step: &Step| {
                        (step.first..=step.last).contains(&change.to) && step.waves_per_simd == waves
                    };
                    let gains = change.resource == resource && waves > now.waves_per_simd();
                    (gains && steps.iter().any(on_curve)).then_some((change.to, waves))
                }
                _ => None,
            }
        });
        let panel = Panel {
            resource,
            title: title(&varied, resource),
            badge: match (limiters.contains(&resource), limiters.contains(&twin)) {
                (false, false) => None,
                (false, true) if twin == Resource::Barriers => Some("limits, by barriers"),
                _ if varied.is_padded(resource) => Some("limits, by padding"),
                _ => Some("limits"),
            },
            steps,
            most: varied.most(resource),
            most_waves: now.max_waves_per_simd(),
            point: (varied.amount(resource), now.waves_per_simd()),
            gain,
        };
        panel.write(out)?;
    }
    write!(out, "</div>")
}

fn title(inputs: &Inputs, resource: Resource) -> &'static str {
    match (resource, inputs.hardware.agpr_file) {
        (Resource::Vgprs, AgprFile::Unified) => "VGPRs + AGPRs",
        (Resource::Vgprs, AgprFile::Separate) if inputs.agprs > 0 => "VGPRs or AGPRs",
        (Resource::Vgprs, _) => "VGPRs",
        (Resource::Sgprs, _) => "SGPRs",
        (Resource::Lds, _) => "LDS",
        _ => "Work-group size",
    }
}

struct Panel {
    resource: Resource,
    title: &'static str,
    /// What to say if this resource limits the kernel.
    badge: Option<&'static str>,
    steps: Vec<Step>,
    most: u64,
    most_waves: f64,
    /// The kernel's own amount and waves.
    point: (u64, f64),
    /// The advised amount and its waves.
    gain: Option<(u64, f64)>,
}

impl Panel {
    fn x(&self, amount: u64) -> f64 {
        LEFT + (RIGHT - LEFT) * amount.min(self.most) as f64 / self.most as f64
    }

    fn y(&self, waves: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * (waves / self.most_waves).min(1.0)
    }

    fn write(&self, out: &mut Formatter<'_>) -> Result {
        let (title, badge) = (self.title, self.badge.unwrap_or("does not limit"));
        let class = if self.badge.is_some() { r#" class="limits""# } else { "" };
        let (amount, waves) = (self.point.0, words::waves(self.point.1));
        write!(
            out,
            r#"<svg{class} viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title} {badge}: {waves} per SIMD at {amount}">"#
        )?;
        write!(
            out,
            r#"<text class="name" x="4" y="16">{title}</text><text class="note" x="4" y="33">waves per SIMD</text>"#
        )?;
        if let Some(badge) = self.badge {
            let width = 18.0 + 5.9 * badge.len() as f64;
            let (left, middle) = (RIGHT - width, RIGHT - width / 2.0);
            write!(
                out,
                r#"<rect class="badge" x="{left:.1}" y="3" width="{width:.1}" height="18" rx="9"/>"#
            )?;
            write!(out, r#"<text class="badge" x="{middle:.1}" y="16">{badge}</text>"#)?;
        }
        self.axes(out)?;
        self.curve(out)?;
        self.points(out)?;
        self.tooltips(out)?;
        write!(out, "</svg>")
    }

    fn axes(&self, out: &mut Formatter<'_>) -> Result {
        let slots = self.most_waves as u64;
        let stride = (slots.div_ceil(5).max(1)..).find(|&stride| slots.is_multiple_of(stride)).unwrap_or(1);
        for waves in (0..=slots).step_by(stride as usize) {
            let y = self.y(waves as f64);
            write!(out, r#"<path class="grid" d="M{LEFT} {y:.1}H{RIGHT}"/>"#)?;
            write!(out, r#"<text class="y" x="{}" y="{:.1}">{waves}</text>"#, LEFT - 7.0, y + 3.5)?;
        }
        for amount in (0..=self.most).step_by(self.most.div_ceil(4).next_power_of_two() as usize) {
            let label = match self.resource {
                Resource::Lds if amount > 0 && amount.is_multiple_of(1024) => {
                    format!("{} KiB", amount / 1024)
                }
                _ => amount.to_string(),
            };
            write!(out, r#"<text class="x" x="{:.1}" y="{}">{label}</text>"#, self.x(amount), BOTTOM + 16.0)?;
        }
        Ok(())
    }

    fn curve(&self, out: &mut Formatter<'_>) -> Result {
        let Some(first) = self.steps.first() else { return Ok(()) };
        let runs = self
            .steps
            .iter()
            .map(|step| format!("V{:.1}H{:.1}", self.y(step.waves_per_simd), self.x(step.last)));
        let line = format!("M{LEFT} {:.1}{}", self.y(first.waves_per_simd), runs.collect::<String>());
        write!(out, r#"<path class="area" d="{line}V{BOTTOM}H{LEFT}Z"/><path class="line" d="{line}"/>"#)
    }

    fn points(&self, out: &mut Formatter<'_>) -> Result {
        let (x, y) = (self.x(self.point.0), self.y(self.point.1));
        write!(out, r#"<path class="drop" d="M{x:.1} {y:.1}V{BOTTOM}"/>"#)?;
        // The label goes below the point where the curve or the other label is in the way above.
        let has_room_below = y < BOTTOM - 20.0;
        let beside = |step: &&Step| step.last > self.point.0 && self.x(step.first) < x + LABEL_WIDTH;
        let mut below = self.steps.iter().filter(beside).any(|step| step.waves_per_simd > self.point.1);
        if let Some((amount, waves)) = self.gain {
            let (gain_x, gain_y) = (self.x(amount), self.y(waves));
            write!(out, r#"<circle class="gain" cx="{gain_x:.1}" cy="{gain_y:.1}" r="3.5"/>"#)?;
            self.label(out, "gain", (gain_x, gain_y - 8.0), (amount, waves))?;
            below |= y - gain_y < 14.0 || x + LABEL_WIDTH > WIDTH;
        }
        write!(out, r#"<circle class="point" cx="{x:.1}" cy="{y:.1}" r="5"/>"#)?;
        self.label(out, "point", (x, if below && has_room_below { y + 17.0 } else { y - 8.0 }), self.point)
    }

    /// Curves fall to the right, so that is where a label finds room, until it meets the edge.
    fn label(
        &self,
        out: &mut Formatter<'_>,
        class: &str,
        (x, y): (f64, f64),
        (amount, waves): (u64, f64),
    ) -> Result {
        let unit = if self.resource == Resource::Lds { " B" } else { "" };
        let text = format!("{amount}{unit}: {}", words::waves(waves));
        let fits = x + 7.0 + 6.4 * text.len() as f64 <= WIDTH;
        let (x, anchor) = if fits { (x + 7.0, "start") } else { (x - 7.0, "end") };
        write!(out, r#"<text class="{class}" x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
    }

    fn tooltips(&self, out: &mut Formatter<'_>) -> Result {
        for &Step { first, last, waves_per_simd } in &self.steps {
            let left = self.x(first.saturating_sub(1));
            let (width, height) = (self.x(last) - left, BOTTOM - TOP);
            let result =
                if waves_per_simd > 0.0 { words::waves(waves_per_simd) } else { "cannot launch".to_owned() };
            write!(
                out,
                r#"<rect class="step" x="{left:.1}" y="{TOP}" width="{width:.1}" height="{height}"><title>{first} to {last}: {result}</title></rect>"#
            )?;
        }
        Ok(())
    }
}
