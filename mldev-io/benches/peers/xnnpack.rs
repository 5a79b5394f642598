//! XNNPACK's convert operators, as Debian 12 ships them, loaded at run time so that nothing else needs the library.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};

use libloading::Library;
use mldev_io::ElementType::{self, F16, F32, I8, U8};

type Operator = *mut c_void;
type CreateCast = unsafe extern "C" fn(usize, usize, usize, u32, *mut Operator) -> c_int;
type CreateQuantize<T> = unsafe extern "C" fn(usize, usize, usize, f32, T, T, T, u32, *mut Operator) -> c_int;
type CreateDequantize = unsafe extern "C" fn(usize, usize, usize, f32, i8, u32, *mut Operator) -> c_int;
type Setup = unsafe extern "C" fn(Operator, usize, *const u8, *mut u8, *const c_void) -> c_int;
type Run = unsafe extern "C" fn(Operator, *const c_void) -> c_int;
type Unary = unsafe extern "C" fn(*mut c_void) -> c_int;

/// XNNPACK may read this many bytes past its input.
const EXTRA_BYTES: usize = 16;

pub struct Convert {
    library: Library,
    operator: Operator,
    setup: Setup,
    run: Run,
    types: [ElementType; 2],
}

impl Convert {
    pub fn new(from: ElementType, to: ElementType, scale: f32, zero_point: i8) -> Self {
        let pair = match (from, to) {
            (F32, I8) => "f32_qs8",
            (F32, U8) => "f32_qu8",
            (I8, F32) => "qs8_f32",
            (F32, F16) => "f32_f16",
            (F16, F32) => "f16_f32",
            _ => panic!("XNNPACK does not convert {from} to {to}"),
        };
        let (create, mut operator) = (format!("xnn_create_convert_nc_{pair}"), null_mut());
        // SAFETY: the signatures are those of `xnnpack.h` of February 2022. Later versions have
        // others, and are told apart by the reshape functions that came with them.
        unsafe {
            let library = Library::new("libXNNPACK.so.0").expect("needs Debian's libxnnpack-dev");
            assert!(
                library.get::<Run>("xnn_reshape_convert_nc_f32_f16").is_err(),
                "needs the XNNPACK of Debian 12"
            );
            assert_eq!(symbol::<Unary>(&library, "xnn_initialize")(null_mut()), 0);
            let out = &raw mut operator;
            let status = match (from, to) {
                (_, I8) => symbol::<CreateQuantize<i8>>(&library, &create)(
                    1, 1, 1, scale, zero_point, -128, 127, 0, out,
                ),
                (_, U8) => symbol::<CreateQuantize<u8>>(&library, &create)(
                    1,
                    1,
                    1,
                    scale,
                    zero_point as u8,
                    0,
                    255,
                    0,
                    out,
                ),
                (I8, _) => symbol::<CreateDequantize>(&library, &create)(1, 1, 1, scale, zero_point, 0, out),
                _ => symbol::<CreateCast>(&library, &create)(1, 1, 1, 0, out),
            };
            assert_eq!(status, 0, "{create}");
            let (setup, run) = (
                symbol(&library, &format!("xnn_setup_convert_nc_{pair}")),
                symbol(&library, "xnn_run_operator"),
            );
            Self { library, operator, setup, run, types: [from, to] }
        }
    }

    /// Converts the first `len` elements `calls` times, after one set-up.
    pub fn run(&self, src: &[u8], dst: &mut [u8], len: usize, calls: usize) {
        let [from, to] = self.types.map(|element| element.bits() / 8 * len);
        assert!(src.len() >= from + EXTRA_BYTES && dst.len() >= to);
        // SAFETY: the operator is live, and the buffers are long enough and outlive the calls.
        unsafe {
            assert_eq!((self.setup)(self.operator, len, src.as_ptr(), dst.as_mut_ptr(), null()), 0);
            (0..calls).for_each(|_| assert_eq!((self.run)(self.operator, null()), 0));
        }
    }
}

/// # Safety
/// `T` is the function's type, and the result is not used once the library is closed.
unsafe fn symbol<T: Copy>(library: &Library, name: &str) -> T {
    // SAFETY: the caller's duty.
    *unsafe { library.get::<T>(name) }.expect(name)
}

impl Drop for Convert {
    fn drop(&mut self) {
        // SAFETY: the operator is live, and is not used again.
        unsafe { symbol::<Unary>(&self.library, "xnn_delete_operator")(self.operator) };
    }
}
