//! Translators served through the C table.
#![allow(unsafe_code, reason = "these tests are the C caller")]

use std::ffi::{CStr, c_void};
use std::mem::offset_of;
use std::ptr;

use dla_etbl::nvdla::Nvdla;
use dla_etbl::sys::*;
use dla_etbl::{Client, Device, Error, ExportTable, Layer, Profile, Result, Statistics, Translator};

/// Firmware that stores, for each layer, the thousands of cycles at which it began and ended.
struct Firmware(&'static str);

impl Translator for Firmware {
    fn buffer_sizes(&self) -> &[usize] {
        &[4, 2]
    }

    fn translate(&self, statistics: &Statistics<'_>) -> Result<Profile> {
        assert_ne!(statistics.bytes()[0], 255, "a bug in the firmware's translator");
        let ns = |thousands: u8| statistics.cycles_to_ns(u64::from(thousands) * 1000);
        let layer =
            |(nth, pair): (usize, &[u8])| Layer::timed(format!("{}{nth}", self.0), ns(pair[0]), ns(pair[1]));
        statistics.bytes().chunks(2).enumerate().map(layer).collect()
    }
}

/// The table as a program built in 2023 declares it.
#[repr(C)]
struct OldTable {
    translate: unsafe extern "C" fn(*mut c_void, *mut u8, u32, u32, u32, *mut u64) -> u32,
}

/// One call at 500 MHz by that program.
fn old_call(device: cudlaDevHandle, raw: &mut [u8; 4], step: u32, attribute: &mut u64) -> cudlaStatus {
    let mut table = ptr::null();
    // SAFETY: `raw` is as long as buffer 0, and each test passes room for the length that it was told.
    unsafe {
        assert_eq!(cudlaGetExternalExportTable(&raw mut table, 0), cudlaSuccess);
        cudlaStatus(((*table.cast::<OldTable>()).translate)(
            device.cast(),
            raw.as_mut_ptr(),
            500,
            0,
            step,
            attribute,
        ))
    }
}

fn address(text: &mut [u8]) -> u64 {
    text.as_mut_ptr().expose_provenance() as u64
}

#[test]
fn an_old_caller_gets_a_custom_translators_text_from_the_new_table() {
    let device = Device::new();
    let _module = device.load(Firmware("conv"));
    let (mut raw, mut length) = ([1, 5, 6, 250], 0);
    assert_eq!(old_call(device.handle(), &mut raw, 0, &mut length), cudlaSuccess);
    let mut text = vec![0xff; length as usize];
    assert_eq!(old_call(device.handle(), &mut raw, 1, &mut address(&mut text)), cudlaSuccess);
    let expected = c"layer_name,start_ms,end_ms\n'conv0',0.002000,0.010000\n'conv1',0.012000,0.500000\n";
    assert_eq!(CStr::from_bytes_with_nul(&text), Ok(expected));
}

#[test]
fn the_text_is_never_longer_than_the_length_that_was_given() {
    struct Verbose;
    impl Translator for Verbose {
        fn buffer_sizes(&self) -> &[usize] {
            &[4]
        }
        fn translate(&self, statistics: &Statistics<'_>) -> Result<Profile> {
            (0..statistics.bytes()[0]).map(|_| Layer::timed("layer", 0, 1)).collect()
        }
    }
    let device = Device::new();
    let _module = device.load(Verbose);
    let (mut raw, mut length, mut text) = ([1; 4], 0, [0xff; 200]);
    assert_eq!(old_call(device.handle(), &mut raw, 1, &mut address(&mut text)), cudlaErrorInvalidParam);
    assert_eq!(old_call(device.handle(), &mut raw, 0, &mut length), cudlaSuccess);
    // A caller that forgets to store its pointer leaves the length in the union.
    assert_eq!(old_call(device.handle(), &mut raw, 1, &mut length), cudlaErrorInvalidParam);
    assert_eq!(old_call(device.handle(), &mut raw, 1, &mut 0), cudlaErrorInvalidParam);
    raw[0] = 2;
    assert_eq!(old_call(device.handle(), &mut raw, 1, &mut address(&mut text)), cudlaErrorInvalidParam);
    assert_eq!(text, [0xff; 200]);
}

#[test]
fn lengths_at_two_frequencies_do_not_replace_each_other() {
    let device = Device::new();
    let boxed: Box<dyn Translator + Send + Sync> = Box::new(Firmware("conv"));
    let _module = device.load(boxed);
    let entry = ExportTable::get(1).unwrap().entries().etiTranslateStats.unwrap();
    let (mut raw, mut text) = ([1, 5, 6, 250], [0_u8; 200]);
    let mut call = |mhz, step, mut attribute| {
        // SAFETY: `raw` is as long as buffer 0, and `text` is longer than either length.
        unsafe { entry(device.handle(), raw.as_mut_ptr(), mhz, 0, step, &raw mut attribute) }
    };
    // The slower clock gives more digits.
    for mhz in [1, 1000] {
        assert_eq!(
            call(mhz, CUDLA_GET_CSV_LENGTH, cudlaTranslateCsvAttribute { csvStreamLength: 0 }),
            cudlaSuccess
        );
    }
    let room = cudlaTranslateCsvAttribute { csvStreamStats: text.as_mut_ptr().cast() };
    assert_eq!(call(1, CUDLA_GET_CSV_STATS, room), cudlaSuccess);
    assert!(CStr::from_bytes_until_nul(&text).unwrap().to_bytes().ends_with(b",250.000000\n"));
}

/// A Rust program on a Jetson declares cuDLA's functions with our handles.
#[deny(improper_ctypes)]
#[expect(dead_code, reason = "only the declaration is checked")]
mod declared {
    use dla_etbl::sys::*;

    unsafe extern "C" {
        fn cudlaModuleLoadFromMemory(
            device: cudlaDevHandle,
            bytes: *const u8,
            size: usize,
            module: *mut cudlaModule,
            flags: u32,
        ) -> cudlaStatus;
    }
}

#[test]
fn the_first_entry_needs_exactly_one_module_and_a_live_device() {
    let device = Device::new();
    let status = |handle| old_call(handle, &mut [0; 4], 0, &mut 0);
    assert_eq!(status(device.handle()), cudlaErrorInvalidModule);
    let (first, second) = (device.load(Firmware("a")), device.load(Firmware("b")));
    assert_eq!(status(device.handle()), cudlaErrorInvalidModule);
    let names = [&first, &second]
        .map(|module| module.client().profile(&[1, 2], 1000, 1).unwrap().layers[0].name.clone());
    assert_eq!(names, ["a0", "b0"]);
    drop(first);
    assert_eq!(status(device.handle()), cudlaSuccess);

    let stale = device.handle();
    drop(device);
    let _newer = Device::new();
    assert_eq!(
        [stale, second.handle().cast(), ptr::dangling_mut()].map(status),
        [cudlaErrorInvalidDevice; 3]
    );
    assert_eq!(status(ptr::null_mut()), cudlaErrorInvalidParam);
}

#[test]
fn failures_keep_their_cause_and_a_panic_stays_inside() {
    let device = Device::new();
    let module = device.load(Firmware("conv"));
    let client = module.client();
    let failure = |buffer: &[u8], mhz, index| client.profile(buffer, mhz, index).unwrap_err().to_string();
    assert_eq!(failure(&[1, 2, 3], 1000, 0), "byte 3: statistics buffer 0 ends here; expected 4 bytes");
    assert_eq!(failure(&[1, 2], 0, 1), "the frequency is 0 MHz; expected the DLA's core clock, such as 1152");
    assert_eq!(failure(&[1, 2], 1000, 2), "there is no statistics buffer 2; expected an index below 2");
    assert!(
        failure(&[2, 1], 1000, 1)
            .ends_with("cudlaErrorUmd: layer \"conv0\" ends at 0.001000 ms, before it starts at 0.002000 ms")
    );
    assert!(failure(&[255, 255], 1000, 1).contains("cudlaErrorUmd: the translator panicked"));
    assert!(client.profile(&[1, 2], 1000, 1).is_ok());
    drop(module);
    assert!(
        matches!(client.profile(&[1, 2], 1000, 1), Err(Error::Status { status, .. }) if status == cudlaErrorInvalidModule)
    );
}

#[test]
fn a_version_has_its_own_entries_and_no_more() {
    let [old, new] = [1, 2].map(|version| ExportTable::get(version).unwrap());
    assert_eq!([old.size(), new.size()], [size_of::<usize>(), 2 * size_of::<usize>()]);
    assert!(
        old.entries().etiTranslateStats.is_some() && old.entries().etiTranslateStatsForMultiModule.is_none()
    );
    assert_eq!(
        ExportTable::get(3).unwrap_err().to_string(),
        "there is no export table of version 3; expected 1 to 2"
    );
    assert!(matches!(ExportTable::get(0), Err(Error::Version { .. })));

    let device = Device::new();
    let module = device.load(Firmware("conv"));
    // SAFETY: the handles are live ones of this table, and the size is the translator's.
    let client = unsafe { Client::new(old, device.handle(), Some(module.handle()), vec![4]) };
    let message = client.profile(&[0; 4], 1, 0).unwrap_err().to_string();
    assert_eq!(message, "this version of the export table has no etiTranslateStatsForMultiModule");
}

#[test]
fn threads_share_a_module() {
    let device = Device::new();
    let module = device.load(Firmware("conv"));
    std::thread::scope(|scope| {
        for end in [1, 20, 200] {
            let client = module.client();
            let duration = move |_| client.profile(&[0, end], 1, 1).unwrap().layers[0].duration_ns;
            scope.spawn(move || {
                assert!((0..200).map(duration).all(|ns| ns == Some(u64::from(end) * 1_000_000)))
            });
        }
    });
}

#[test]
fn nvdla_csv() {
    let nvdla = Nvdla::new(&dla_etbl::loadable::read(&crate::synthetic::loadable()).unwrap());
    let raw = crate::synthetic::statistics();
    let device = Device::new();
    let module = device.load(nvdla.clone());
    insta::assert_snapshot!(module.client().csv(&raw, 1152, 0).unwrap());
    assert_eq!(
        module.client().profile(&raw, 1152, 0).unwrap().summary(),
        nvdla.profile(&raw, 1152, 0).unwrap().summary()
    );
}

/// The figures are those of NVIDIA's headers, which CI also compares with our generated one.
#[test]
#[cfg(target_pointer_width = "64")]
fn types_have_nvidias_layouts() {
    type Tensor = cudlaModuleTensorDescriptor;
    assert_eq!([size_of::<cudlaStatus>(), size_of::<cudlaExternalEtbl>(), size_of::<Tensor>()], [4, 16, 168]);
    assert_eq!([size_of::<cudlaTranslateCsvAttribute>(), size_of::<cudlaModuleAttribute>()], [8, 8]);
    assert_eq!(offset_of!(cudlaExternalEtbl, etiTranslateStatsForMultiModule), 8);
    let offsets = [
        offset_of!(Tensor, size),
        offset_of!(Tensor, w),
        offset_of!(Tensor, pixelMapping),
        offset_of!(Tensor, stride),
    ];
    assert_eq!(offsets, [88, 120, 132, 136]);
    let names = [15, 0x4000_0007, 16].map(|code| cudlaStatus(code).to_string());
    assert_eq!(names, ["cudlaErrorDriverNotFound", "cudlaErrorDlaErrDataMismatch", "status 0x10"]);
}
