//! What a conversion lost.

use bytemuck::cast_slice_mut;

use crate::bytes::checked_job;
use crate::element::Class;
use crate::engine::{Job, STAGE, widen};
use crate::scalar::round_to_integer;
use crate::{ElementType, Result, TensorParams};

/// The error and the clipping that quantizing caused, summed over one or more buffers.
///
/// ```
/// use mldev_io::{ElementType::{F32, I8}, Loss, Params, quantize_bytes};
///
/// let values = [0.25_f32, 130.0].map(f32::to_ne_bytes);
/// let mut codes = [0; 2];
/// quantize_bytes(F32, values.as_flattened(), I8, &mut codes, Params::CAST)?;
///
/// let mut loss = Loss::default();
/// loss.measure(F32, values.as_flattened(), I8, &codes, Params::CAST)?;
/// assert_eq!((loss.max_error(), loss.clipped()), (3.0, 1));
/// # Ok::<(), mldev_io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Loss {
    elements: u64,
    non_finite: u64,
    clipped: u64,
    overflowed: u64,
    flushed: u64,
    max_error: f32,
    error_energy: f64,
    signal_energy: f64,
}

impl Loss {
    /// Adds the loss of a call of [`quantize_bytes`](crate::quantize_bytes) with the same arguments.
    pub fn measure<'a>(
        &mut self,
        from: ElementType,
        src: &[u8],
        to: ElementType,
        codes: &[u8],
        params: impl Into<TensorParams<'a>>,
    ) -> Result<()> {
        let job = checked_job(from, src, to, codes, params.into())?;
        let (mut before, mut after) = ([0.0_f32; STAGE], [0.0_f32; STAGE]);
        for (i, (reals, codes)) in
            src.chunks(STAGE * from.width()).zip(codes.chunks(STAGE * to.bits() / 8)).enumerate()
        {
            let len = reals.len() / from.width();
            let params = job.params.skip(i * STAGE);
            widen(from, reals, &mut before[..len]);
            Job { real: ElementType::F32, params, ..job }
                .dequantize(codes, cast_slice_mut(&mut after[..len]));
            params.for_each_run(len, &mut |run, params| {
                for at in run {
                    let (x, y) = (before[at], after[at]);
                    self.elements += 1;
                    if !x.is_finite() {
                        self.non_finite += 1;
                    } else if !y.is_finite() {
                        self.overflowed += 1;
                    } else {
                        let steps = params.to_steps(x);
                        let code =
                            round_to_integer(steps, params.ties_away).saturating_add(params.zero_point);
                        self.clipped += u64::from(match (to.integer_range(), to.class()) {
                            (Some((min, max)), _) => code < min || code > max,
                            (_, Class::Real(_, _bits)) => false,
                            _ => steps.abs() > to.max_value() * 1.03,
                        });
                        self.flushed += u64::from(x != 0.0 && y == 0.0);
                        self.max_error = self.max_error.max((x - y).abs());
                        self.error_energy += f64::from(x - y) * f64::from(x - y);
                        self.signal_energy += f64::from(x) * f64::from(x);
                    }
                }
            });
        }
        Ok(())
    }

    /// Adds the loss of other buffers.
    pub fn merge(&mut self, other: &Self) {
        self.elements += other.elements;
        self.non_finite += other.non_finite;
        self.clipped += other.clipped;
        self.overflowed += other.overflowed;
        self.flushed += other.flushed;
        self.max_error = self.max_error.max(other.max_error);
        self.error_energy += other.error_energy;
        self.signal_energy += other.signal_energy;
    }

    /// The number of elements measured.
    pub const fn elements(&self) -> u64 {
        self.elements
    }

    /// How many were NaN or infinite to begin with. They count in nothing below.
    pub const fn non_finite(&self) -> u64 {
        self.non_finite
    }

    /// How many became infinite or NaN. They count in nothing below.
    pub const fn overflowed(&self) -> u64 {
        self.overflowed
    }

    /// How many would have rounded to a code beyond the type's range, and were saturated.
    pub const fn clipped(&self) -> u64 {
        self.clipped
    }

    /// How many were not zero and became zero.
    pub const fn flushed_to_zero(&self) -> u64 {
        self.flushed
    }

    /// The greatest distance between a value and its dequantized code.
    pub const fn max_error(&self) -> f32 {
        self.max_error
    }

    /// The mean of the squared errors, unless no element counted.
    pub fn mean_squared_error(&self) -> Option<f64> {
        let counted = self.elements - self.non_finite - self.overflowed;
        (counted > 0).then(|| self.error_energy / counted as f64)
    }

    /// The signal-to-noise ratio in decibels, unless there was no error or no signal.
    #[cfg(feature = "std")]
    pub fn snr_db(&self) -> Option<f64> {
        Some(10.0 * (self.signal_energy / self.error_energy).log10()).filter(|ratio| ratio.is_finite())
    }
}
