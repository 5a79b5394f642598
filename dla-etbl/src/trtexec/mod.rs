//! What TensorRT's `trtexec` leaves: the JSON of `--exportProfile`, and the build log.
//!
//! The profile has each row's mean time, and says neither when nor where it ran. This module works out
//! where: on the DLA, on the GPU, or in reformatting. The log says which layers fell back to the GPU and why,
//! and tells a DLA section from a fused GPU node, both of which are called `ForeignNode`.
//!
//! ```
//! use dla_etbl::{Engine, Role};
//!
//! let json = r#"[{"count": 10},
//!     {"name": "input to nvm", "averageMs": 0.08},
//!     {"name": "{ForeignNode[Conv_0...Relu_9]}", "averageMs": 0.01},
//!     {"name": "output from nvm", "averageMs": 7.5}]"#;
//! let profile = dla_etbl::trtexec::read_profile(json.as_bytes(), None)?;
//! // The DLA's time is booked under the copy that waits for it.
//! assert_eq!((profile.layers[2].engine, profile.layers[2].role), (Some(Engine::Dla), Role::Wait));
//! # Ok::<(), dla_etbl::Error>(())
//! ```

mod json;
mod log;
mod placement;

pub use json::{read_profile, recognize_profile};
pub use log::{BuildLog, read_log, recognize_log};

/// Whether a file that starts with `head` is a profile or a build log.
pub fn recognize(head: &[u8]) -> bool {
    recognize_profile(head) || recognize_log(head)
}
