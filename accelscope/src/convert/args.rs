//! The options of `accelscope convert`.

use std::path::PathBuf;

use mldev_io::checkpoint::Granularity;
use mldev_io::layout::Layout;
use mldev_io::{ElementType, Multiplier, Params, Rule, Scale};

const SCALES: &str = "Scales";
const TENSORS: &str = "Choosing tensors";
const INPUT: &str = "Describing the input";

/// The short names of types, and the names of the MX formats, with whether each is one.
const ALIASES: [(&str, ElementType, bool); 10] = [
    ("fp8", ElementType::E4m3fn, false),
    ("e4m3", ElementType::E4m3fn, false),
    ("mxfp8", ElementType::E4m3fn, true),
    ("mxfp8_e4m3", ElementType::E4m3fn, true),
    ("mxfp8_e5m2", ElementType::E5m2, true),
    ("mxfp6", ElementType::E2m3, true),
    ("mxfp6_e2m3", ElementType::E2m3, true),
    ("mxfp6_e3m2", ElementType::E3m2, true),
    ("mxfp4", ElementType::E2m1, true),
    ("mxint8", ElementType::I8, true),
];

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  accelscope convert model.safetensors int8.safetensors --to int8 --axis 0
  accelscope convert int8.safetensors back.safetensors --to f32
  accelscope convert fp8-model/ bf16-model/ --to bf16
  accelscope convert input.npy input.bin --to int8 --layout dla_hwc4 --calibration net.cache
  accelscope convert out.bin out.npy --to f32 --from f16 --from-layout chw16 --shape 1,10,1,1")]
pub struct Args {
    /// A .safetensors, .npy or raw file, a checkpoint's index or folder, or - for standard input
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// A .safetensors, .npy or raw (.bin, .raw) file, or a folder for a checkpoint
    #[arg(value_name = "OUT")]
    pub output: PathBuf,
    /// The type to convert to: f64, f32, f16, bf16; int8, uint8 and their 2-, 4-, 16-, 32- and 64-bit kin;
    /// e4m3fn (or fp8), e5m2, e4m3fnuz, e5m2fnuz, e2m3, e3m2, e2m1 (or fp4), e8m0; mxfp8, mxfp8_e5m2, mxfp6,
    /// mxfp6_e3m2, mxfp4, mxint8
    #[arg(long, value_name = "TYPE", value_parser = target_type)]
    pub to: TargetType,
    /// The output's layout: nchw (the default), nhwc, dla_linear, dla_hwc4, dla_hwc4_xavier, chw16 or chw32
    #[arg(long, value_name = "LAYOUT")]
    pub layout: Option<Layout>,
    /// How to print each tensor's error
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,

    /// The real value of one step, in place of one from the tensor's range; a list with --axis. When converting
    /// to f32 or another wide float, it is the input's scale
    #[arg(long, value_name = "S", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(value_parser = scale, group = "given", help_heading = SCALES)]
    pub scale: Vec<f32>,
    /// The code that stands for 0; one, or one for each scale
    #[arg(long, value_name = "Z", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(requires = "given", conflicts_with = "calibration", help_heading = SCALES)]
    pub zero_point: Vec<i128>,
    /// Take each tensor's int8 scale, by its name, from a TensorRT calibration cache
    #[arg(long, value_name = "FILE", group = "given", conflicts_with_all = ["axis", "block"], help_heading = SCALES)]
    pub calibration: Option<PathBuf>,
    /// Quantize by DPDK 24.07's rule, which multiplies by M where the others divide by a scale
    #[arg(long, value_name = "M", value_parser = multiplier, group = "given", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["axis", "block", "rule"], help_heading = SCALES)]
    pub multiplier: Option<Multiplier>,
    /// One scale for each index along this axis (0 for a weight's rows), or the axis that --block cuts
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = SCALES)]
    pub axis: Option<isize>,
    /// One scale for every N elements along the last axis, or for every tile of ROWSxCOLUMNS
    #[arg(long, value_name = "N|ROWSxCOLUMNS", value_parser = block, help_heading = SCALES)]
    pub block: Option<Granularity>,
    /// Give a signed integer type a zero point too, as unsigned ones always have
    #[arg(long, conflicts_with = "given", help_heading = SCALES)]
    pub asymmetric: bool,
    /// Whose rounding to match when quantizing with a scale; onnx by default
    #[arg(long, value_enum, help_heading = SCALES)]
    pub rule: Option<RuleName>,
    /// Let fp8 and e8m0 overflow to infinity or NaN, as ml_dtypes does, rather than stop at the largest value
    #[arg(long, help_heading = SCALES)]
    pub no_saturate: bool,
    /// Round MX scales up so that nothing clips, as NVIDIA does, rather than down as OCP suggests
    #[arg(long, help_heading = SCALES)]
    pub mx_round_up: bool,

    /// Convert only tensors whose whole name matches, as in '*.weight'; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = TENSORS)]
    pub include: Vec<String>,
    /// Copy tensors whose whole name matches unchanged, as in '*norm*'; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = TENSORS)]
    pub exclude: Vec<String>,

    /// The type of a raw file's elements, or of bits that an .npy file holds as integers
    #[arg(long, value_name = "TYPE", value_parser = element_type, help_heading = INPUT)]
    pub from: Option<ElementType>,
    /// The input's layout, if it is not nchw
    #[arg(long, value_name = "LAYOUT", help_heading = INPUT)]
    pub from_layout: Option<Layout>,
    /// The input's dimensions without padding, as in 1,3,224,224: N,C,H,W, or N,H,W,C for nhwc
    #[arg(long, value_name = "SIZES", value_parser = sizes, help_heading = INPUT)]
    pub shape: Option<Box<[usize]>>,
    /// A name for the only tensor, in place of its file's, for --calibration or a safetensors output
    #[arg(long, help_heading = INPUT)]
    pub name: Option<String>,
    /// The config.json that names a checkpoint's scale scheme, if it is not the one beside the input
    #[arg(long, value_name = "FILE", help_heading = INPUT)]
    pub config: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug)]
pub struct TargetType {
    pub element: ElementType,
    pub is_mx: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Table,
    /// For scripts
    Json,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum RuleName {
    /// x / scale, ties to even: onnxruntime
    #[default]
    Onnx,
    /// x * (1 / scale), ties to even: XNNPACK and TFLite's optimized kernel
    #[value(alias = "xnnpack")]
    Reciprocal,
    /// x / scale, ties away from zero: DPDK since 24.11 and TFLite's reference kernel
    #[value(name = "dpdk-24.11")]
    Dpdk2411,
}

impl Args {
    /// The rule and the saturation.
    pub fn params(&self) -> Params {
        let rule = match self.rule.unwrap_or_default() {
            RuleName::Onnx => Rule::Onnx,
            RuleName::Reciprocal => Rule::Reciprocal,
            RuleName::Dpdk2411 => Rule::Dpdk2411,
        };
        self.multiplier
            .map_or(Params::new(rule, Scale::ONE), Params::dpdk_2407)
            .with_saturation(!self.no_saturate)
    }

    /// The option that gives the user's own scales, if one does.
    pub fn scale_option(&self) -> Option<&'static str> {
        let options = [
            ("--scale", !self.scale.is_empty()),
            ("--calibration", self.calibration.is_some()),
            ("--multiplier", self.multiplier.is_some()),
        ];
        options.into_iter().find_map(|(option, given)| given.then_some(option))
    }
}

fn target_type(text: &str) -> Result<TargetType, String> {
    let name = text.to_ascii_lowercase().replace('-', "_");
    match ALIASES.iter().find(|(alias, ..)| *alias == name) {
        Some(&(_, element, is_mx)) => Ok(TargetType { element, is_mx }),
        None => name
            .parse()
            .map(|element| TargetType { element, is_mx: false })
            .map_err(|error| format!("{error}, {}", ALIASES.map(|(alias, ..)| alias).join(", "))),
    }
}

fn element_type(text: &str) -> Result<ElementType, String> {
    let parsed = target_type(text)?;
    if parsed.is_mx {
        Err("an MX tensor is read with its side file, which has its scales".into())
    } else {
        Ok(parsed.element)
    }
}

fn number(text: &str) -> Result<f32, String> {
    text.trim().parse().map_err(|_| "expected a number, such as 0.02".to_owned())
}

fn scale(text: &str) -> Result<f32, String> {
    Scale::new(number(text)?).map(Scale::get).map_err(|error| error.to_string())
}

fn multiplier(text: &str) -> Result<Multiplier, String> {
    Multiplier::new(number(text)?).map_err(|error| error.to_string())
}

/// `1,3,224,224`, or as trtexec or Python print it.
fn sizes(text: &str) -> Result<Box<[usize]>, String> {
    let parts = text.trim_matches(['(', ')', '[', ']', ',', ' ']).split([',', 'x', 'X']);
    let sizes = parts.map(|size| size.trim().parse()).collect::<Result<_, _>>();
    sizes.map_err(|_| "expected whole numbers joined by commas or x".to_owned())
}

fn block(text: &str) -> Result<Granularity, String> {
    match *sizes(text)? {
        [size] if size > 0 => Ok(Granularity::Blocks { axis: -1, size }),
        [rows, columns] if rows > 0 && columns > 0 => Ok(Granularity::Tiles { rows, columns }),
        _ => Err("expected one size of at least 1, or two, as in 32 or 128x128".to_owned()),
    }
}
