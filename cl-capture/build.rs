//! Compiles this crate's own source a second time, as the shared library that it embeds.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}

fn main() {
    println!("cargo::rustc-check-cfg=cfg(recorder, supported)");
    println!("cargo::rerun-if-changed=src");
    let target = |key: &str| variable(&format!("CARGO_CFG_TARGET_{key}"));
    let supported = target("OS") == "linux"
        && target("ENV") == "gnu"
        && target("POINTER_WIDTH") == "64"
        && target("ENDIAN") == "little"
        && ["x86_64", "aarch64"].contains(&target("ARCH").as_str());
    if !supported {
        return;
    }
    println!("cargo::rustc-cfg=supported");

    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args([
        "src/lib.rs",
        "--crate-name=cl_capture",
        "--crate-type=cdylib",
        "--edition=2024",
        "--cfg=recorder",
    ]);
    // Optimised in every profile: its cost is added to the times that it measures.
    rustc.args(["-Copt-level=3", "-Ccodegen-units=1", "-Clto=fat", "-Cpanic=abort", "-Cstrip=symbols"]);
    // Handlers and a thread outlive a `dlclose`, and our own references to OpenCL's names must mean ours.
    rustc.args(["-Clink-arg=-Wl,-z,nodelete", "-Clink-arg=-Wl,-Bsymbolic"]);
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc
        .args(["--target", &variable("TARGET"), "-o"])
        .arg(PathBuf::from(variable("OUT_DIR")).join("libcl_capture.so"));
    assert!(rustc.status().expect("rustc starts").success(), "the recorder does not compile");
}
