//! NVIDIA's library as a translator, with a stand-in that the dynamic loader loads.
#![cfg(unix)]
#![allow(unsafe_code, reason = "loading a library is unsafe")]

use std::process::Command;
use std::ptr::without_provenance_mut as handle;

use dla_etbl::cudla::Cudla;
use dla_etbl::{Client, Layer, Result, Translator};

/// A translator from a stand-in with this many table entries, for a module with this many buffers.
fn translator(entries: u32, buffers: usize) -> Result<Client> {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("libcudla.so.1");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-Wall", "-Werror", &format!("-DENTRIES={entries}"), "-o"]).arg(&library);
    assert!(
        cc.arg(integration_tests::repo("integration-tests/fixtures/dla/stand_in.c"))
            .status()
            .unwrap()
            .success()
    );
    let (device, module) = (handle(1), handle(100 + buffers));
    // SAFETY: the stand-in has cuDLA's interface, takes these handles, and has a second entry if asked for it.
    unsafe {
        let cudla = Cudla::open(library)?;
        if entries == 2 {
            cudla.multi_module_translator(device, module)
        } else {
            cudla.translator(device, module)
        }
    }
}

fn cycles(start: u32, end: u32) -> Vec<u8> {
    [start.to_le_bytes(), end.to_le_bytes()].concat()
}

#[test]
#[ignore = "needs a C compiler"]
fn tables_of_both_ages_translate_and_are_not_read_past() {
    for (entries, name) in [(1, "module 0 + buffer 1"), (2, "module 102 + buffer 1")] {
        let translator = translator(entries, 2).unwrap();
        assert_eq!(translator.buffer_sizes(), [8, 8]);
        let profile = translator.profile(&cycles(1152, 1_152_000), 1152, 1).unwrap();
        assert_eq!(profile.layers, [Layer::timed(name, 1000, 1_000_000).unwrap()]);
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn what_the_library_lacks_or_refuses_is_named() {
    let failure = |buffer: &[u8]| translator(1, 1).unwrap().profile(buffer, 1152, 0).unwrap_err().to_string();
    assert_eq!(failure(&cycles(0, 0)), "etiTranslateStats returned cudlaErrorDlaErrEngineTimeout");
    assert_eq!(failure(&[0; 7]), "byte 7: statistics buffer 0 ends here; expected 8 bytes");
    assert!(
        translator(0, 1)
            .unwrap_err()
            .to_string()
            .starts_with("the library has no cudlaGetExternalExportTable")
    );
    assert!(translator(1, 0).unwrap_err().to_string().starts_with("the module has no statistics"));
}

#[test]
fn a_missing_library_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    // SAFETY: there is no such file, so nothing is loaded.
    let message = unsafe { Cudla::open(folder.path().join("libcudla.so.1")) }.unwrap_err().to_string();
    assert!(message.starts_with("cannot load cuDLA: ") && message.contains("libcudla.so.1"), "{message}");
}
