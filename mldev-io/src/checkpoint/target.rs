//! What a tensor is to become.

use super::granularity::Granularity;
use super::scales::check_given;
use crate::{ElementType, Error, Mx, Params, Result};

/// An element type, and how to choose its scales.
///
/// `f64`, `f32`, `f16`, `bf16` and `e8m0` are plain casts, and take no scale. Every other type gets one scale
/// for the whole tensor, from its range, unless told otherwise. Unsigned integers get a zero point too.
#[derive(Clone, Debug)]
pub struct Target {
    pub(super) element: ElementType,
    pub(super) granularity: Granularity,
    pub(super) params: Params,
    pub(super) asymmetric: bool,
    pub(super) round_up: bool,
    /// The caller's own scales and zero points.
    pub(super) given: Option<(Vec<f32>, Vec<i128>)>,
}

impl Target {
    /// Converts to `element` by ONNX's rule.
    pub fn new(element: ElementType) -> Self {
        let asymmetric = element.integer_range().is_some_and(|(least, _)| least == 0);
        let granularity = Granularity::Tensor;
        Self { element, granularity, params: Params::CAST, asymmetric, round_up: false, given: None }
    }

    /// Sets which elements share a scale.
    #[must_use]
    pub fn with_granularity(self, granularity: Granularity) -> Self {
        Self { granularity, ..self }
    }

    /// Takes the rule, the saturation and the back end from `params`. Its scale and zero point are replaced.
    ///
    /// For DPDK 24.07's rule, also give [`Params::scale`] to [`with_scales`](Self::with_scales).
    #[must_use]
    pub fn with_params(self, params: Params) -> Self {
        Self { params, ..self }
    }

    /// Sets whether an integer type spreads the range over all its codes with a zero point.
    #[must_use]
    pub fn with_asymmetry(self, asymmetric: bool) -> Self {
        Self { asymmetric, ..self }
    }

    /// Sets whether MX scales are rounded up, as by [`Mx::with_scales_rounded_up`].
    #[must_use]
    pub fn with_scales_rounded_up(self, round_up: bool) -> Self {
        Self { round_up, ..self }
    }

    /// Uses a model's own scales, one for each group, and no zero point, one for all or one for each.
    ///
    /// The single scale 1 makes a float type a plain cast, with nothing stored beside it.
    #[must_use]
    pub fn with_scales(self, scales: &[f32], zero_points: &[i128]) -> Self {
        Self { given: Some((scales.to_vec(), zero_points.to_vec())), ..self }
    }

    /// Whether `element` is converted to with a scale.
    pub fn takes_scale(element: ElementType) -> bool {
        !element.is_real() && element != ElementType::E8m0
    }

    /// The granularity that a tensor of `shape` gets, or `None` for a plain cast.
    pub(super) fn granularity_for(&self, shape: &[usize]) -> Result<Option<Granularity>> {
        if !Self::takes_scale(self.element) {
            if self.given.is_some() || self.granularity != Granularity::Tensor {
                return Err(Error::ElementType {
                    found: self.element,
                    expected: "a type that takes a scale",
                });
            }
            return Ok(None);
        }
        let count = self.granularity.scale_shape(shape)?.iter().product();
        if self.granularity == Granularity::Mx {
            Mx::new(self.element)?;
            if self.given.is_some() {
                return Err(Error::invalid("found given scales, expected none, since MX chooses its own"));
            }
        }
        if let Some((scales, zero_points)) = &self.given {
            check_given(scales, zero_points, self.element, count)?;
            if !self.element.is_integer() && scales == &[1.0] {
                return Ok(None);
            }
        }
        // An empty tensor can have any number of groups, and needs none of them.
        Ok(Some(if shape.contains(&0) { Granularity::Tensor } else { self.granularity }))
    }

    pub(super) fn has_zero_points(&self) -> bool {
        let wanted = self.given.as_ref().map_or(self.asymmetric, |(_, zero_points)| !zero_points.is_empty());
        wanted && self.element.is_integer() && self.granularity != Granularity::Mx
    }
}
