//! Finds the line of Python that led to a call.
//!
//! Bindings release the interpreter's lock around OpenCL calls, and taking it again could deadlock. So the
//! thread's own frames, which cannot change during its call, are read directly. That needs their layout, which
//! is known here for CPython 3.9 to 3.14 with the lock. Other interpreters get native stacks only.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, OnceLock};
use std::{mem, ptr};

use super::driver::read;
use super::loader;
use super::sites::Sites;
use crate::hint::cold_path;
use crate::sys;

const MOST_FRAMES: usize = 128;
/// How many functions, and how many lines, a thread remembers.
const MOST_REMEMBERED: usize = 1 << 14;
const OBJECT_TYPE: usize = 8;
const TYPE_SIZE: usize = 32;
const TYPE_MEMBERS: usize = 240;

/// Offsets within the interpreter's private structures.
struct Layout {
    /// The pointers to follow from a thread's state to its innermost frame.
    to_frame: &'static [usize],
    code: usize,
    caller: usize,
    /// The frame's current instruction. Before 3.11 a frame is an object, which is asked for its line.
    instruction: Option<usize>,
}

fn layout(version: &str) -> Option<Layout> {
    let minor = version.strip_prefix("3.")?.split('.').next()?.parse::<u32>().ok()?;
    Some(match minor {
        _ if version.contains("free-threading") => return None,
        9 | 10 => Layout { to_frame: &[24], code: 32, caller: 24, instruction: None },
        11 => Layout { to_frame: &[56, 8], code: 32, caller: 48, instruction: Some(56) },
        12 => Layout { to_frame: &[56, 0], code: 0, caller: 8, instruction: Some(56) },
        13 | 14 => Layout { to_frame: &[72], code: 0, caller: 8, instruction: Some(56) },
        _ => return None,
    })
}

/// The functions here touch no shared state, so they need no lock.
struct Interpreter {
    layout: Layout,
    code_type: usize,
    /// Offsets within a code object.
    file: usize,
    name: usize,
    instructions: usize,
    is_initialized: unsafe extern "C" fn() -> c_int,
    thread_state: unsafe extern "C" fn() -> usize,
    line_of_frame: unsafe extern "C" fn(usize) -> c_int,
    line_of_offset: unsafe extern "C" fn(usize, c_int) -> c_int,
    text_length: unsafe extern "C" fn(usize) -> isize,
    character: unsafe extern "C" fn(usize, isize) -> u32,
}

static INTERPRETER: OnceLock<Interpreter> = OnceLock::new();

/// Looks for CPython among the program's symbols. This is done once, as the recorder is loaded.
pub fn detect() {
    // SAFETY: the names are CPython's, with the signatures that its stable interface gives them.
    if let Some(interpreter) = unsafe { Interpreter::find() } {
        drop(INTERPRETER.set(interpreter));
    }
    sys::dlerror();
}

impl Interpreter {
    unsafe fn find() -> Option<Self> {
        unsafe fn function<F>(name: &CStr) -> Option<F> {
            // SAFETY: `F` is the type of the function with this name.
            loader::symbol(ptr::null_mut(), name).map(|address| unsafe { mem::transmute_copy(&address) })
        }
        // SAFETY: see `detect`. A type object's layout has been the same in all these versions.
        unsafe {
            let version = function::<unsafe extern "C" fn() -> *const c_char>(c"Py_GetVersion")?;
            let layout = layout(CStr::from_ptr(version()).to_str().ok()?)?;
            let code_type = loader::symbol(ptr::null_mut(), c"PyCode_Type")?;
            Some(Self {
                layout,
                code_type,
                file: member_offset(code_type, c"co_filename")?,
                name: member_offset(code_type, c"co_name")?,
                instructions: read(code_type + TYPE_SIZE),
                is_initialized: function(c"Py_IsInitialized")?,
                thread_state: function(c"PyGILState_GetThisThreadState")?,
                line_of_frame: function(c"PyFrame_GetLineNumber")?,
                line_of_offset: function(c"PyCode_Addr2Line")?,
                text_length: function(c"PyUnicode_GetLength")?,
                character: function(c"PyUnicode_ReadChar")?,
            })
        }
    }

    /// This thread's frames with their code objects, innermost first.
    ///
    /// # Safety
    /// The thread runs no Python while they are used.
    unsafe fn frames(&self) -> impl Iterator<Item = (usize, Code)> {
        /// From 3.14, the low bits of a frame's reference to its code are flags.
        const TAG_BITS: usize = 3;
        // SAFETY: the pointers are the interpreter's, and lead where the layout says.
        unsafe {
            let follow =
                |from: usize, offset: &usize| Some(read::<usize>(from + offset)).filter(|&to| to != 0);
            let state = Some(()).filter(|()| (self.is_initialized)() != 0).map(|()| (self.thread_state)());
            let first = state.filter(|&state| state != 0);
            let first = first.and_then(|state| self.layout.to_frame.iter().try_fold(state, follow));
            let frames = std::iter::successors(first, move |&frame| follow(frame, &self.layout.caller));
            frames.take(MOST_FRAMES).filter_map(|frame| {
                let object = read::<usize>(frame + self.layout.code) & !TAG_BITS;
                let is_code = object != 0 && read::<usize>(object + OBJECT_TYPE) == self.code_type;
                is_code.then(|| {
                    (frame, Code { object, file: read(object + self.file), name: read(object + self.name) })
                })
            })
        }
    }

    /// # Safety
    /// `text` is a live `str`.
    unsafe fn string(&self, text: usize) -> String {
        // SAFETY: see above.
        let characters = unsafe { (0..(self.text_length)(text)).map(|index| (self.character)(text, index)) };
        characters.map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }
}

/// Where the objects of a built-in type keep an attribute, by the type's list of `PyMemberDef`.
unsafe fn member_offset(kind: usize, name: &CStr) -> Option<usize> {
    const MEMBER_BYTES: usize = 40;
    const OFFSET: usize = 16;
    // SAFETY: the list ends with a member that has no name.
    unsafe {
        let first = Some(read::<usize>(kind + TYPE_MEMBERS)).filter(|&first| first != 0)?;
        let mut members = (first..).step_by(MEMBER_BYTES).take_while(|&member| read::<usize>(member) != 0);
        members.find(|&member| CStr::from_ptr(read(member)) == name).map(|member| read(member + OFFSET))
    }
}

/// A code object. Its texts' addresses tell it from a later one at the same address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Code {
    object: usize,
    file: usize,
    name: usize,
}

/// Whose code a file holds. The call site is the innermost frame of the first sort that the stack has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    User,
    Library,
    Generated,
}

fn origin(file: &str) -> Origin {
    const TYPED_IN: [&str; 4] = ["<string>", "<stdin>", "<python-input", "<ipython-input"];
    const LIBRARY_FOLDERS: [&str; 4] =
        ["/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3"];
    if file.starts_with('<') && !TYPED_IN.iter().any(|start| file.starts_with(start)) {
        Origin::Generated
    } else if LIBRARY_FOLDERS.iter().any(|folder| file.contains(folder)) {
        Origin::Library
    } else {
        Origin::User
    }
}

/// The lines of Python that one thread has been at.
#[derive(Default)]
pub struct Lines {
    origins: BTreeMap<Code, Origin>,
    /// By code and position within it.
    numbers: BTreeMap<(Code, c_int), u64>,
    /// The latest call's frames, innermost first, and its line. One line of Python often makes many calls.
    latest_frames: Vec<(Code, Origin)>,
    latest_line: Option<((Code, c_int), u64)>,
}

impl Lines {
    /// The number of the user's line that this thread is at, or 0.
    #[inline]
    pub fn current(&mut self, sites: &Mutex<Sites>) -> u64 {
        // SAFETY: this thread is in an OpenCL call.
        INTERPRETER.get().and_then(|python| unsafe { self.find(python, sites) }).unwrap_or(0)
    }

    #[inline(never)]
    unsafe fn find(&mut self, python: &Interpreter, sites: &Mutex<Sites>) -> Option<u64> {
        if self.origins.len().max(self.numbers.len()) > MOST_REMEMBERED {
            cold_path();
            *self = Self::default();
        }
        // SAFETY: the caller runs no Python, and a frame keeps its code, which keeps its texts.
        unsafe {
            let mut best: Option<(Origin, usize, Code)> = None;
            for (depth, (frame, code)) in python.frames().enumerate() {
                if self.latest_frames.get(depth).is_none_or(|latest| latest.0 != code) {
                    cold_path();
                    let origin =
                        *self.origins.entry(code).or_insert_with(|| origin(&python.string(code.file)));
                    self.latest_frames.truncate(depth);
                    self.latest_frames.push((code, origin));
                }
                let origin = self.latest_frames[depth].1;
                best = best.filter(|best| best.0 <= origin).or(Some((origin, frame, code)));
                if origin == Origin::User {
                    break;
                }
            }
            let (_, frame, code) = best?;
            let position = match python.layout.instruction {
                Some(offset) => {
                    read::<usize>(frame + offset).wrapping_sub(code.object + python.instructions) as c_int
                }
                None => (python.line_of_frame)(frame),
            };
            if let Some((_, number)) = self.latest_line.filter(|latest| latest.0 == (code, position)) {
                return Some(number);
            }
            cold_path();
            let number = *self.numbers.entry((code, position)).or_insert_with(|| {
                let is_offset = python.layout.instruction.is_some();
                let line = if is_offset { (python.line_of_offset)(code.object, position) } else { position };
                let (function, file) = (python.string(code.name), python.string(code.file));
                sys::lock(sites).python_line(&function, &file, line.try_into().unwrap_or(0))
            });
            self.latest_line = Some(((code, position), number));
            Some(number)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_versions_of_known_layout_are_read() {
        assert!(layout("3.12.3 (main, Jan 1 2026) [GCC 13.2.0]").is_some());
        for version in
            ["2.7.18 (default)", "3.8.10 (default)", "3.15.0 (main)", "3.14.0 free-threading build"]
        {
            assert!(layout(version).is_none(), "{version}");
        }
    }

    #[test]
    fn installed_and_generated_code_is_not_the_users() {
        assert_eq!(["/home/a/run.py", "<string>"].map(origin), [Origin::User; 2]);
        assert_eq!(origin("/venv/lib/python3.13/site-packages/pyopencl/array.py"), Origin::Library);
        assert_eq!(origin("<pyopencl invoker for 'square'>"), Origin::Generated);
    }
}
