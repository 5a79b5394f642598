//! Paths that the tests share.

use std::path::{Path, PathBuf};

/// A path below the repository's root.
pub fn repo(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is in a workspace").join(path)
}

/// A path in the folder `shared` beside the repository, which holds other people's files.
///
/// # Panics
/// If it is missing. A test that calls this is marked ignored.
pub fn shared(path: impl AsRef<Path>) -> PathBuf {
    let path = repo("../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}
