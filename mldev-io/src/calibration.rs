//! TensorRT's INT8 calibration cache, which holds one scale for each tensor of a network.
//!
//! ```
//! let text = "TRT-8601-EntropyCalibration2\ninput_1:0: 3caa54fc\n";
//! let cache = mldev_io::calibration::read(text.as_bytes())?;
//! assert_eq!(cache.scale("input_1:0"), Some(0.020792477));
//! # Ok::<(), mldev_io::Error>(())
//! ```

use std::collections::HashMap;
use std::io::Read;

use crate::{Error, Result, file};

/// The largest cache that is read. One of 100,000 tensors takes about a tenth of this.
const MAX_BYTES: u64 = 64 << 20;

/// The scales of a calibration cache. A real value is its int8 code times the scale, with no zero point.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    names: Vec<String>,
    scales: HashMap<String, f32>,
}

impl Cache {
    /// The scale of the tensor with exactly this name, as the file has it. That can be zero or infinite for
    /// a tensor that calibration found dead or unbounded, and a conversion refuses such a scale.
    pub fn scale(&self, tensor: &str) -> Option<f32> {
        self.scales.get(tensor).copied()
    }

    /// The tensors' names in the file's order, which starts with the network's inputs.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    fn add(&mut self, line: &str, ends_file: bool) -> Result<(), String> {
        // Names hold colons of their own, as in `input_1:0`.
        let Some((name, digits)) = line.rsplit_once(':') else {
            return Err(format!("found {}, expected `tensor: scale`", file::quote(line)));
        };
        let (name, digits) = (name.trim_end(), digits.trim());
        let hexadecimal = digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let Some(bits) = u32::from_str_radix(digits, 16).ok().filter(|_| hexadecimal) else {
            return Err(format!("found {}, expected an f32's bits in hexadecimal", file::quote(digits)));
        };
        // Leading zeros may be left out, so few digits are a fault only where the file stops.
        if ends_file && bits != 0 && digits.len() < 8 {
            return Err(format!("found `{digits}`, expected eight digits; is the file cut short?"));
        }
        match self.scales.insert(name.to_owned(), f32::from_bits(bits)) {
            None => self.names.push(name.to_owned()),
            Some(earlier) if earlier.to_bits() == bits => {}
            Some(_) => return Err(format!("{} already has another scale", file::quote(name))),
        }
        Ok(())
    }
}

/// Whether `head`, the start of a file as it is stored, is a calibration cache.
pub fn recognize(head: &[u8]) -> bool {
    file::text(head, MAX_BYTES)
        .is_ok_and(|text| text.trim_start().split(['\r', '\n']).next().is_some_and(is_title))
}

fn is_title(line: &str) -> bool {
    line.starts_with("TRT-") || line.trim_end() == "1"
}

/// Reads a calibration cache.
///
/// # Errors
/// If a line is no `tensor: scale`, a tensor has two scales, or the file is larger than 64 MiB.
pub fn read(reader: impl Read) -> Result<Cache> {
    let text = file::text(reader, MAX_BYTES)?.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
    let (number, title) = lines.next().unwrap_or((1, ""));
    if !is_title(title) {
        let expected = "a calibration cache's title, such as `TRT-8601-EntropyCalibration2`";
        return Err(Error::at_line(number, format!("found {}, expected {expected}", file::quote(title))));
    }
    let mut cache = Cache::default();
    let open_line = text.matches('\n').count() as u64 + 1;
    for (number, line) in lines {
        cache.add(line, number == open_line).map_err(|problem| Error::at_line(number, problem))?;
    }
    Ok(cache)
}
