//! Every kind of compiler output against `llvm-readelf`'s values.

use std::collections::BTreeMap;

use occupancy::{Error, IOccupancyInfoDataHandler, Kernel, Mode, Summary, assembly, code_object, remarks};

use crate::{Row, bytes, device, object, reference};

fn read(name: &str) -> Vec<Kernel> {
    let contents = code_object::read(&bytes(&object(name)), None).unwrap();
    assert!(contents.warnings.is_empty(), "{name}: {:?}", contents.warnings);
    contents.kernels
}

fn expected() -> BTreeMap<String, Vec<Row>> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for row in reference("expected-kernels.csv") {
        let file = if row.text("file").starts_with("bundle.") { "bundle.hipfb" } else { row.text("file") };
        files.entry(file.to_owned()).or_default().push(row);
    }
    files
}

/// What every kind of input states.
fn counts(kernel: &Kernel) -> (String, [u64; 5]) {
    let s = Summary::without_advice(kernel);
    (s.name.to_owned(), [s.vgprs, s.agprs, s.sgprs, s.lds_bytes, s.scratch_bytes.unwrap()])
}

fn stated_counts(row: &Row) -> (String, [u64; 5]) {
    let columns =
        ["vgpr_count", "agpr_count", "sgpr_count", "group_segment_fixed_size", "private_segment_fixed_size"];
    (row.text("name").to_owned(), columns.map(|column| row.maybe(column).unwrap_or(0)))
}

#[test]
fn code_objects_give_llvm_readelfs_values() {
    let files = expected();
    assert_eq!(files.len(), 22);
    for (file, rows) in files {
        let kernels = read(&file);
        assert_eq!(kernels.len(), rows.len(), "{file}");
        for row in rows {
            let kernel = kernels
                .iter()
                .find(|k| (k.target(), k.kernel_name()) == (row.text("target"), row.text("name")))
                .unwrap();
            assert_eq!(counts(kernel), stated_counts(&row), "{row:?}");
            assert_eq!(kernel.wave_size, row.number("wavefront_size"));
            assert_eq!(kernel.workgroup_size(), row.number("max_flat_workgroup_size"));
            assert_eq!(kernel.workgroup_size_is_assumed(), row.text("reqd_workgroup_size").is_empty());
            let wgp_mode = row.maybe("workgroup_processor_mode").or(row.maybe("kd_wgp_mode"));
            assert_eq!(kernel.mode == Mode::Wgp, wgp_mode == Some(1), "{row:?}");
            assert_eq!(kernel.takes_dynamic_lds, row.text("name") == "dynamic_lds", "{row:?}");
            if file != "bundle.hipfb" {
                assert_eq!(
                    (kernel.allocated_vgprs, kernel.allocated_sgprs),
                    (row.maybe("kd_vgprs"), row.maybe("kd_sgprs")),
                    "{row:?}"
                );
            }
        }
    }
}

#[test]
fn containers_give_the_kernels_that_they_hold() {
    let bundle = read("bundle.hipfb");
    for name in ["bundle-ccob1.hipfb", "bundle-ccob2.hipfb", "bundle-ccob2-zlib.hipfb", "bundle-ccob3.hipfb"]
    {
        assert_eq!(read(name), bundle, "{name}");
    }
    let library = read("libhost.so");
    assert_eq!((&library[..6], library.len(), &*library[8].name), (&bundle[..], 9, "fill"));
    assert_eq!(read("libhost-compressed.so"), library);

    let gfx942: Vec<_> = library.into_iter().filter(|kernel| kernel.target() == "gfx942").collect();
    assert_eq!(read("libhost.a"), gfx942);
    assert_eq!(read("host.dll"), gfx942[..2]);
    assert_eq!(read("host.obj"), gfx942[..2]);
    assert_eq!(read("gfx942.offload"), read("gfx942-v5.hsaco"));
    assert_eq!(gfx942[1].display_name(), "void reverse<double, 3000>(double*)");
    assert_eq!(read("gfx90a-xnack-v4.hsaco")[0].device.target_id(), "gfx90a:sramecc-:xnack+");
}

#[test]
fn version_1_bundles_are_stepped_over_though_they_state_no_size() {
    let mut section = Vec::new();
    for name in ["bundle-ccob1.hipfb", "bundle-ccob1.hipfb", "bundle.hipfb"] {
        section.extend(bytes(&object(name)));
        section.resize(section.len().next_multiple_of(4096), 0);
    }
    let contents = code_object::read(&section, None).unwrap();
    assert_eq!((contents.kernels.len(), contents.warnings.len()), (18, 0));
}

#[test]
fn the_descriptor_decides_where_it_is_padded() {
    let kernels = read("gfx942-v5.hsaco");
    let capped = Summary::of(kernels.iter().find(|kernel| &*kernel.name == "capped").unwrap());
    assert_eq!((capped.vgprs, capped.waves_per_simd, capped.compiler_waves_per_simd), (2, 2.0, Some(2)));
    assert_eq!(capped.limited_by().unwrap(), "padded VGPRs");
    assert!(capped.advice.iter().all(|advice| advice.kind != occupancy::AdviceKind::Gain));
}

#[test]
fn a_target_selects_code_and_stands_in_for_a_generic_one() {
    let on = |file, target| {
        code_object::read(&bytes(&object(file)), Some(&device(target))).map(|found| found.kernels)
    };
    assert_eq!(on("libhost.so", "MI210").unwrap().len(), 3);
    let message = on("libhost.so", "gfx90a:xnack+").unwrap_err().to_string();
    assert_eq!(message, "no code for gfx90a:xnack+; there is code for gfx1100, gfx90a:xnack-, gfx942");
    // 97 VGPRs: 1024 / 112 on the smallest member, and 1536 / 120 on gfx1100.
    let heavy = |target| on("gfx11-generic-v6.hsaco", target).unwrap().remove(2);
    assert_eq!([heavy("gfx1102"), heavy("gfx1100")].map(|kernel| kernel.occupancy().waves()), [32, 48]);
    assert_eq!(heavy("gfx1100").compiler_waves_per_simd, Some(9));
}

#[test]
fn assembly_and_remarks_agree_with_the_binary() {
    for (stem, binary) in [("gfx942", "gfx942-v6.hsaco"), ("gfx1100", "gfx1100-v5.hsaco")] {
        let from_assembly = assembly::read(&*bytes(&object(&format!("{stem}.s"))), None).unwrap().kernels;
        let from_remarks =
            remarks::read(&*bytes(&object(&format!("{stem}-remarks.log"))), &device(stem)).unwrap().kernels;
        let from_binary = read(binary);
        assert_eq!([from_assembly.len(), from_remarks.len()], [from_binary.len(); 2]);
        for ((assembly, remark), binary) in from_assembly.iter().zip(&from_remarks).zip(&from_binary) {
            assert_eq!([counts(assembly), counts(remark)], [counts(binary), counts(binary)]);
            assert_eq!(assembly.occupancy(), binary.occupancy(), "{}", binary.name);
            // The first two are what LLVM printed, and the third is calculated.
            let calculated = binary.compiler_waves_per_simd();
            assert_eq!([assembly.compiler_waves_per_simd, remark.compiler_waves_per_simd], [calculated; 2]);
        }
    }
}

#[test]
fn older_compilers_text_is_read() {
    let assembly = assembly::read(&*bytes(&object("gfx900-v2.s")), None).unwrap().kernels;
    assert_eq!(
        (assembly.len(), assembly[7].target(), assembly[7].occupancy().waves_per_simd()),
        (8, "gfx900", 2.0)
    );
    let remarks =
        remarks::read(&*bytes(&object("gfx90a-remarks-llvm15.log")), &device("gfx90a")).unwrap().kernels;
    assert_eq!((remarks.len(), counts(&remarks[0])), (9, ("saxpy".to_owned(), [3, 0, 7, 0, 0])));
}

#[test]
fn assembly_needs_no_metadata_and_may_use_the_new_triple() {
    let text = String::from_utf8(bytes(&object("gfx942.s"))).unwrap();
    let clean = assembly::read(text.as_bytes(), None).unwrap().kernels;
    let renamed = text.replace("amdgcn-amd-amdhsa--", "amdgpu9.42-amd-amdhsa-unknown-").replace('\n', "\r\n");
    assert_eq!(assembly::read(renamed.as_bytes(), None).unwrap().kernels, clean);
    let bare =
        assembly::read(text.split(".amdgpu_metadata").next().unwrap().as_bytes(), None).unwrap().kernels;
    assert!(bare.iter().map(counts).eq(clean.iter().map(counts)));
    let both = [text.into_bytes(), bytes(&object("gfx1100.s"))].concat();
    assert_eq!(assembly::read(&*both, Some(&device("gfx1100"))).unwrap().kernels.len(), 8);
}

#[test]
fn remarks_survive_colour_timestamps_and_parallel_builds() {
    let text = String::from_utf8(bytes(&object("gfx942-remarks.log"))).unwrap();
    let read = |text: &str| remarks::read(text.as_bytes(), &device("gfx942")).unwrap().kernels;
    let mut messy = String::new();
    for (second, line) in text.lines().enumerate() {
        let coloured = line.replace("remark: ", "\x1b[0m\x1b[0;1;34mremark: \x1b[0m\x1b[1m");
        messy += &format!(
            "2026-01-01T00:00:{second}Z {coloured}\x1b[0m\n{}\n",
            line.replace("kernels.cl", "twin.cl")
        );
    }
    assert_eq!(read(&messy), read(&text));

    let several = remarks::read(&*bytes(&object("hip-3-targets-remarks.log")), &device("gfx1100")).unwrap();
    assert!(several.kernels.iter().map(|kernel| kernel.sgprs).eq([2, 2]));
    assert!(matches!(several.warnings[..], [Error::Ambiguous { .. }]));
}
