//! A folder to convert in, with a writer and a reader of tensor files that share no code with the product.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Outcome, accelscope};

/// A tensor's name, dtype, shape and data.
pub type Stored<'a> = (&'a str, &'a str, &'a [usize], &'a [u8]);

pub fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn with_header(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

pub fn safetensors(tensors: &[Stored<'_>]) -> Vec<u8> {
    let (mut header, mut data) = (json!({"__metadata__": {"format": "pt"}}), Vec::new());
    for &(name, dtype, shape, bytes) in tensors {
        header[name] =
            json!({"dtype": dtype, "shape": shape, "data_offsets": [data.len(), data.len() + bytes.len()]});
        data.extend(bytes);
    }
    with_header(&header.to_string(), &data)
}

pub fn npy(descr: &str, fortran_order: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran_order { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, bytes)| folder.write(name, bytes));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("")).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn convert(&self, arguments: &str) -> Outcome {
        Outcome::of(accelscope().current_dir(&self.0).arg("convert").args(arguments.split(' ')))
    }

    /// What a conversion wrote to `out.bin`.
    #[track_caller]
    pub fn raw(&self, input: &str, options: &str) -> Vec<u8> {
        self.convert(&format!("{input} out.bin {options}")).text();
        self.read("out.bin")
    }

    /// The first line of the message of a conversion that was refused and left nothing behind.
    #[track_caller]
    pub fn refusal(&self, arguments: &str) -> String {
        let before = self.names();
        let message = self.convert(arguments).refusal().lines().next().unwrap().to_owned();
        assert_eq!(self.names(), before, "{arguments}");
        message.trim_start_matches("accelscope: ").trim_start_matches("error: ").to_owned()
    }

    pub fn header(&self, name: &str) -> Value {
        let bytes = self.read(name);
        serde_json::Deserializer::from_slice(&bytes[8..]).into_iter().next().unwrap().unwrap()
    }

    /// The dtype and the data of one tensor of a safetensors file.
    pub fn tensor(&self, file: &str, name: &str) -> (String, Vec<u8>) {
        let (bytes, info) = (self.read(file), &self.header(file)[name]);
        let data = 8 + u64::from_le_bytes(*bytes.first_chunk().unwrap());
        let [start, end] = [0, 1].map(|i| (data + info["data_offsets"][i].as_u64().unwrap()) as usize);
        (info["dtype"].as_str().unwrap().to_owned(), bytes[start..end].to_vec())
    }
}
