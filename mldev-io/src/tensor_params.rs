//! Parameters that vary across a tensor.

use crate::params::is_usable;
use crate::{E8m0, ElementType, Error, Groups, Params, Result, Scale};

/// A scale and a zero point for each of a tensor's [`Groups`].
///
/// A plain [`Params`] converts into one that suits a tensor of any length.
///
/// ```
/// use mldev_io::{Groups, Params, Quantize, TensorParams};
///
/// let rows = Groups::per_axis(&[2, 3], 0)?;
/// let params = TensorParams::new(Params::CAST, rows, &[0.5, 10.0])?;
/// let mut codes = [0_i8; 6];
/// f32::quantize_tensor(&[1.0, 2.0, 3.0, 10.0, 20.0, 30.0], &mut codes, params)?;
/// assert_eq!(codes, [2, 4, 6, 1, 2, 3]);
/// # Ok::<(), mldev_io::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TensorParams<'a> {
    pub(crate) base: Params,
    /// `None` when `base` serves every element.
    pub(crate) groups: Option<Groups>,
    pub(crate) scales: Scales<'a>,
    /// Empty when all groups use the zero point of `base`.
    pub(crate) zero_points: &'a [i32],
    /// The least and the greatest of `zero_points`, found once however many windows are converted.
    zero_point_ends: [i32; 2],
    /// The first element of the window, or `None` for the whole tensor.
    start: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Scales<'a> {
    Plain(&'a [f32]),
    /// MX scales, each to be multiplied by `unit`. They alone may be NaN.
    Shared {
        powers: &'a [E8m0],
        unit: f32,
    },
}

impl Scales<'_> {
    #[inline(always)]
    pub fn get(&self, group: usize) -> f32 {
        match *self {
            Self::Plain(scales) => scales[group],
            Self::Shared { powers, unit } => powers[group].to_f32() * unit,
        }
    }
}

impl From<Params> for TensorParams<'_> {
    #[inline]
    fn from(base: Params) -> Self {
        Self {
            base,
            groups: None,
            scales: Scales::Plain(&[]),
            zero_points: &[],
            zero_point_ends: [0; 2],
            start: None,
        }
    }
}

impl<'a> TensorParams<'a> {
    /// Gives each group a [`Scale`], the real value of one step. `base` supplies all the rest, the
    /// rule included: [`Params::CAST`] has ONNX's.
    pub fn new(base: Params, groups: Groups, scales: &'a [f32]) -> Result<Self> {
        Error::check_length("scales", groups.count(), scales.len())?;
        // A loop that cannot end early vectorizes.
        let are_usable = scales.iter().fold(true, |all, &scale| all & is_usable(scale));
        if !are_usable && let Some(index) = scales.iter().position(|&scale| !is_usable(scale)) {
            return Err(Error::Scale { index: Some(index), found: scales[index] });
        }
        Ok(Self::unchecked(base, groups, Scales::Plain(scales)))
    }

    pub(crate) fn unchecked(base: Params, groups: Groups, scales: Scales<'a>) -> Self {
        Self { groups: Some(groups), scales, ..base.into() }
    }

    /// Gives each group a zero point. One that `i32` cannot hold takes a call for its group alone, with
    /// [`Params::with_zero_point`].
    pub fn with_zero_points(self, zero_points: &'a [i32]) -> Result<Self> {
        Error::check_length(
            "zero points",
            self.groups.map_or(1, |groups| groups.count()),
            zero_points.len(),
        )?;
        if let [only] = *zero_points {
            return Ok(Self { base: self.base.with_zero_point(only), ..self });
        }
        let zero_point_ends =
            zero_points.iter().fold([0; 2], |[min, max], &zero| [min.min(zero), max.max(zero)]);
        Ok(Self { base: self.base.with_zero_point(0), zero_points, zero_point_ends, ..self })
    }

    /// Applies to a window of the flattened tensor that begins at element `start` and is as long as
    /// the buffers, so that a large tensor converts piece by piece.
    ///
    /// A packed buffer begins with the window's first element. Windows that begin at multiples of
    /// 4 therefore join into the packed tensor.
    #[must_use]
    pub const fn starting_at(self, start: usize) -> Self {
        Self { start: Some(start), ..self }
    }

    /// Whether any zero point differs from 0.
    #[inline]
    pub(crate) fn has_zero_points(&self) -> bool {
        self.base.zero_point != 0 || self.zero_point_ends != [0; 2]
    }

    #[inline]
    fn of(&self, group: usize) -> Params {
        let params = self.base.with_scale(Scale(self.scales.get(group)));
        self.zero_points.get(group).map_or(params, |&zero_point| params.with_zero_point(zero_point))
    }

    pub(crate) fn start(&self) -> usize {
        self.start.unwrap_or(0)
    }

    /// The same window less its first `skipped` elements.
    #[inline]
    pub(crate) fn skip(self, skipped: usize) -> Self {
        self.starting_at(self.start().saturating_add(skipped))
    }

    #[inline]
    pub(crate) fn check_len(&self, len: usize) -> Result<()> {
        match (self.groups, self.start) {
            (None, _) => Ok(()),
            (Some(groups), None) => Error::check_length("elements in the tensor", groups.elements(), len),
            (Some(groups), Some(start)) => groups.check_window(start, len),
        }
    }

    /// Checks that these parameters suit `len` codes of type `element`.
    #[inline(always)]
    pub(crate) fn check(&self, element: ElementType, len: usize) -> Result<()> {
        self.check_len(len)?;
        if self.zero_point_ends != [0; 2] {
            self.zero_point_ends.into_iter().try_for_each(|end| element.check_zero_point(end.into()))
        } else if self.base.zero_point != 0 {
            element.check_zero_point(self.base.zero_point)
        } else {
            Ok(())
        }
    }

    /// Visits each stretch of the window's `len` elements that has one scale.
    #[inline]
    pub(crate) fn for_each_run(&self, len: usize, visit: &mut dyn FnMut(core::ops::Range<usize>, Params)) {
        let Some(groups) = self.groups else { return visit(0..len, self.base) };
        groups.for_each_part(self.start(), len, |part, group| visit(part, self.of(group)));
    }
}
