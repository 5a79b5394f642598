//! What the AVX2 and AVX-512 kernels for 8- and 16-bit integers share.
//!
//! Those kernels convert with no guards and check afterwards. x86 turns NaN and overflow of either
//! sign into the most negative integer, so a block that shows it is done again with guards.

use bytemuck::Pod;

use super::blocks::Values;
use super::lanes::Integer;
use super::portable;
use crate::Params;
use crate::minifloat::power_of_two;

/// How a kernel gets from a value to its steps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scaling {
    Multiply,
    /// Multiplies by the rounded reciprocal, and corrects that by the exact remainder in two fused
    /// operations. The result is the correctly rounded quotient (Markstein's method), at several
    /// times the speed of the divider.
    Correct {
        reciprocal: f32,
    },
    Divide,
}

impl Scaling {
    #[inline(always)]
    pub fn of(params: &Params) -> Self {
        if !params.divide || params.factor == 1.0 {
            Self::Multiply
        } else if (power_of_two(-60)..power_of_two(60)).contains(&params.factor.abs()) {
            // In this range no remainder that could change an integer underflows.
            Self::Correct { reciprocal: 1.0 / params.factor }
        } else {
            Self::Divide
        }
    }
}

/// Whether the rule only multiplies and rounds to even. For 8-bit codes that is so little work that a
/// branch in each block shows on most CPUs, where those kernels check a whole stretch of blocks at once.
#[inline(always)]
pub(super) fn is_plain(params: &Params) -> bool {
    !params.ties_away && Scaling::of(params) == Scaling::Multiply
}

/// Below this, a 32-bit lane holds the mark of NaN or overflow, or could wrap when the zero point is added.
pub(super) const LEAST_SAFE: i32 = -(1 << 30);
/// This saturates any 16-bit type, and cannot wrap when the zero point is added.
pub(super) const GREATEST_SAFE: i32 = 1 << 30;

/// Converts a block with guards. `narrow` truncates a code to its type.
#[inline(always)]
pub(super) fn guarded<Code: Pod, Out: Pod>(
    values: &Values,
    integer: &Integer,
    params: &Params,
    narrow: impl Fn(u32) -> Code,
) -> Out {
    let integer = *integer;
    bytemuck::cast(portable::map(&portable::to_steps(values, params), |steps| {
        narrow(integer.encode_narrow(steps))
    }))
}

/// Loads the result of a call afresh. Without this the call would write straight into the block's
/// result, which would then live in memory on the usual path too.
#[inline(always)]
pub(super) fn reload<Vector: Pod, const N: usize>(vectors: [Vector; N]) -> [Vector; N] {
    portable::map(core::hint::black_box(&vectors), |vector| vector)
}
