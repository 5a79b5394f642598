//! `.kpack` archives, and a library whose kernels are in them.

use std::fs;
use std::path::Path;

use occupancy::{Device, Kernel, code_object, kpack};
use serde_json::Value;

use crate::support::{Outcome, accelscope};
use crate::written::{copy_of, fixture, kernels, object, table};

fn bytes(name: &str) -> Vec<u8> {
    fs::read(fixture("kpack").join(name)).unwrap()
}

fn occupancy(path: &Path, options: &[&str], variables: &[(&str, &Path)]) -> Outcome {
    let mut command = accelscope();
    command
        .env_remove("ROCM_KPACK_PATH")
        .env_remove("ROCM_KPACK_PATH_PREFIX")
        .envs(variables.iter().copied());
    Outcome::of(command.args(["occupancy", "--format", "json"]).arg(path).args(options))
}

/// The kernels without where they came from, in a fixed order.
fn figures(json: &Value, targets: &[&str]) -> Vec<String> {
    let wanted =
        kernels(json).iter().filter(|kernel| targets.iter().any(|target| kernel["target"] == *target));
    let mut rows: Vec<Value> = wanted.cloned().collect();
    rows.iter_mut().for_each(|row| drop(row["source"].take()));
    let mut rows: Vec<String> = rows.iter().map(Value::to_string).collect();
    rows.sort();
    rows
}

fn sources(json: &Value) -> Vec<&str> {
    kernels(json).iter().map(|kernel| kernel["source"].as_str().unwrap()).collect()
}

#[test]
fn each_entry_equals_the_code_object_that_was_packed() {
    for archive in ["objects-none.kpack", "objects-zstd.kpack"] {
        let mut expected: Vec<Kernel> = Vec::new();
        for row in table(&fixture("kpack/expected.csv")).iter().filter(|row| row["archive"] == archive) {
            let mut packed =
                code_object::read(&fs::read(object(&row["source"])).unwrap(), None).unwrap().kernels;
            packed.iter_mut().for_each(|kernel| kernel.source = Some(row["key"].as_str().into()));
            expected.extend(packed);
        }
        let contents = kpack::read(&bytes(archive), None).unwrap();
        assert_eq!((contents.kernels.len(), contents.warnings.len()), (36, 0));
        assert_eq!(contents.kernels, expected);

        let only = |target: &str| kpack::read(&bytes(archive), Some(&Device::find(target).unwrap()));
        assert_eq!(only("MI350X").unwrap().kernels.len(), 9);
        assert!(only("gfx90a:xnack-").unwrap_err().to_string().starts_with("no code for gfx90a:xnack-"));
    }
}

#[test]
fn a_split_library_equals_the_one_before_the_split() {
    let split = occupancy(&fixture("kpack/split/lib/libhost.so"), &[], &[]).json();
    let whole = occupancy(&object("libhost.so"), &[], &[]).json();
    assert_eq!((kernels(&split).len(), split["complete"].as_bool()), (6, Some(true)));
    assert_eq!(figures(&split, &["gfx942", "gfx1100"]), figures(&whole, &["gfx942", "gfx1100"]));
    assert!(sources(&split)[0].ends_with(".kpack/demo_gfx1100.kpack:demo/stage/lib/libhost.so#0"));
    // A folder has both the library and its archives.
    assert_eq!(kernels(&occupancy(&fixture("kpack/split"), &[], &[]).json()).len(), 6);
}

#[test]
fn a_missing_archive_is_named() {
    let install = copy_of("kpack/split");
    let library = install.path().join("lib/libhost.so");
    assert_eq!(kernels(&occupancy(&library, &["--target", "MI300X"], &[]).json()).len(), 3);
    let outcome = occupancy(&library, &["--target", "MI210"], &[]);
    assert!(outcome.refusal().contains("demo_gfx90a.kpack") && outcome.refusal().contains("gfx1100, gfx942"));

    let archive = install.path().join(".kpack/demo_gfx942.kpack");
    fs::write(&archive, &fs::read(&archive).unwrap()[..2000]).unwrap();
    let outcome = occupancy(&library, &[], &[]);
    assert!(outcome.stderr.contains("demo_gfx942.kpack: byte"), "{}", outcome.stderr);
    assert_eq!((kernels(&outcome.json()).len(), outcome.json()["complete"].as_bool()), (3, Some(false)));

    fs::remove_dir_all(install.path().join(".kpack")).unwrap();
    assert!(occupancy(&library, &[], &[]).refusal().contains(".kpack/demo_*.kpack, which is missing"));
}

#[test]
fn a_bundle_that_no_archive_has_is_a_warning() {
    let install = copy_of("kpack/split");
    fs::remove_file(install.path().join(".kpack/demo_gfx1100.kpack")).unwrap();
    let archive = replaced(&bytes("split/.kpack/demo_gfx942.kpack"), b"host.so#1", b"else.so#1");
    fs::write(install.path().join(".kpack/demo_gfx942.kpack"), archive).unwrap();
    let outcome = occupancy(&install.path().join("lib/libhost.so"), &[], &[]);
    assert!(outcome.stderr.contains("lacks 1 bundle"), "{}", outcome.stderr);
    assert_eq!((kernels(&outcome.json()).len(), outcome.json()["complete"].as_bool()), (2, Some(false)));
}

#[test]
fn the_runtimes_variables_replace_or_precede_the_paths() {
    let (library, elsewhere) = (fixture("kpack/split/lib/libhost.so"), copy_of("kpack/split/.kpack"));
    let archive = elsewhere.path().join("demo_gfx942.kpack");
    for (variable, all) in [("ROCM_KPACK_PATH", 3), ("ROCM_KPACK_PATH_PREFIX", 6)] {
        let json = occupancy(&library, &[], &[(variable, &archive)]).json();
        let moved = sources(&json).into_iter().filter(|source| source.starts_with(archive.to_str().unwrap()));
        assert_eq!((moved.count(), kernels(&json).len()), (3, all));
    }
}

#[test]
#[cfg(unix)]
fn paths_start_from_where_a_link_leads() {
    let folder = tempfile::TempDir::new().unwrap();
    std::os::unix::fs::symlink(fixture("kpack/split/lib/libhost.so"), folder.path().join("link.so")).unwrap();
    assert_eq!(kernels(&occupancy(&folder.path().join("link.so"), &[], &[]).json()).len(), 6);
}

/// With the last `old` replaced.
fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = bytes.windows(old.len()).rposition(|window| window == old).unwrap();
    [&bytes[..at], new, &bytes[at + old.len()..]].concat()
}

#[test]
fn damage_and_limits_name_their_place() {
    let archive = bytes("objects-zstd.kpack");
    let sized = |size: u64| {
        replaced(&archive, b"size\xcd\x3f\x38", &[&b"size\xcf"[..], &size.to_be_bytes()].concat())
    };
    let refused = [
        (replaced(&archive, b"KPAK\x01", b"KPAK\x02"), "version 2, expected 1"),
        (replaced(&archive, b"zstd-per-kernel", b"lzma-per-kernel"), "found compression lzma-per-kernel"),
        (replaced(&archive, b"ordinal\x03", b"ordinal\x04"), "bin/b#0 is payload 4, expected one below 4"),
        ([archive.clone(), vec![0; 16 << 20]].concat(), "longer than the limit of 16777216 bytes"),
        (sized(64 << 30), "above the limit of 68719476736"),
    ];
    for (bytes, expected) in refused {
        let message = kpack::read(&bytes, None).unwrap_err().to_string();
        assert!(message.starts_with("byte ") && message.contains(expected), "{message}");
    }
    for (size, expected) in
        [(100, "does not expand to the table's 100 bytes"), (2 << 30, "limit of 1073741824")]
    {
        let contents = kpack::read(&sized(size), None).unwrap();
        let warning = contents.warnings[0].to_string();
        assert!(
            contents.kernels.len() == 27
                && warning.contains("bin/b#0 for gfx950")
                && warning.contains(expected),
            "{warning}"
        );
    }
    for end in (0..archive.len()).step_by(61) {
        assert!(kpack::read(&archive[..end], None).unwrap_err().to_string().starts_with("byte "));
    }
}
