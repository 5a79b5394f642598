//! The arrays that one tensor becomes, worked out before anything is written.

use std::collections::HashSet;
use std::io;

use super::array::{Array, Dtype};
use super::encode;
use super::granularity::Granularity;
use super::image::stored_shape;
use super::record::Entry;
use super::scales::zero_point_type;
use super::sink::Sink;
use super::tensor::{Tensor, check_count};
use crate::layout::Layout;
use crate::{ElementType, Error, Loss, Result, ValueRange};

/// What was written for one tensor.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The names of its arrays: its own, then those of any scales and zero points.
    pub arrays: Vec<String>,
    /// The bytes of those arrays.
    pub bytes: u64,
    /// Its layout.
    pub layout: Layout,
    /// Which elements share a scale, or `None` if it has no scales.
    pub granularity: Option<Granularity>,
    /// The least and the greatest of the scales that the conversion used.
    pub scales: ValueRange,
    /// The least and the greatest of the zero points that the conversion used.
    pub zero_points: Option<(i128, i128)>,
    /// What the conversion lost, or `None` if the elements were copied.
    pub loss: Option<Loss>,
    /// Whether a side file was written, without which it does not convert back.
    pub has_side_file: bool,
}

/// An array of the output.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub name: String,
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub bytes: u64,
    /// Where the file's writer puts it.
    pub offset: u64,
}

impl Slot {
    fn new(name: String, dtype: Dtype, shape: Vec<usize>) -> Result<Self> {
        Ok(Self { name, bytes: dtype.size_of(&shape)?, dtype, shape, offset: 0 })
    }

    /// Becomes a row of bytes, for a packed type that the file's format lacks.
    pub fn flatten(&mut self) {
        (self.dtype, self.shape) = (Dtype::BYTES, vec![self.bytes as usize]);
    }
}

/// Which array some bytes belong to, since scales may go to another file than codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Codes,
    Scales,
}

/// Writes bytes at an offset of a file.
pub(crate) type Output<'a> = dyn FnMut(Part, u64, &[u8]) -> io::Result<()> + 'a;

#[derive(Debug)]
pub(crate) struct Plan<'a> {
    pub(super) tensor: &'a Tensor,
    pub(super) element: Option<ElementType>,
    pub(super) layout: Layout,
    pub(super) granularity: Option<Granularity>,
    pub codes: Slot,
    pub scales: Option<Slot>,
    pub zero_points: Option<Slot>,
}

impl<'a> Plan<'a> {
    /// The plans of tensors that share a file. A scale whose name is taken gets a number after it.
    pub fn of_all(tensors: &'a [Tensor]) -> Result<Vec<Self>> {
        check_count(tensors)?;
        let mut taken = HashSet::new();
        if let Some(twice) = tensors.iter().find(|tensor| !taken.insert(tensor.name().to_owned())) {
            return Err(Error::in_tensor(twice.name(), "two tensors have this name"));
        }
        let mut plans = tensors.iter().map(Self::of).collect::<Result<Vec<_>>>()?;
        for slot in plans.iter_mut().flat_map(|plan| plan.slots().skip(1)) {
            let (stem, mut number) = (slot.name.clone(), 1);
            while !taken.insert(slot.name.clone()) {
                number += 1;
                slot.name = format!("{stem}.{number}");
            }
        }
        Ok(plans)
    }

    pub fn of(tensor: &'a Tensor) -> Result<Self> {
        Self::new(tensor).map_err(|error| error.within(tensor.name()))
    }

    fn new(tensor: &'a Tensor) -> Result<Self> {
        let (name, layout) = (tensor.name(), tensor.new_layout.unwrap_or(tensor.layout));
        let is_copied = tensor.target.is_none() && layout == tensor.layout;
        if !is_copied || tensor.type_name().is_none() {
            tensor.number_type()?;
        }
        let element = tensor.target.as_ref().map(|target| target.element).or(tensor.element);
        let codes = match element {
            Some(element) => {
                let in_layout = |error| Error::in_tensor(name, format!("for layout {layout}: {error}"));
                let shape = stored_shape(layout, element, &tensor.shape).map_err(in_layout)?;
                Slot::new(name.to_owned(), Dtype::Number(element), shape)?
            }
            None => Slot::new(name.to_owned(), tensor.array.dtype, tensor.shape.clone())?,
        };
        let mut plan =
            Self { tensor, element, layout, granularity: None, codes, scales: None, zero_points: None };
        if let Some(target) = &tensor.target {
            plan.granularity = target.granularity_for(&tensor.shape)?;
            // No band has more scales than the first, so their limit is met before any tensor is converted.
            for granularity in plan.granularity.iter().chain(&tensor.granularity()) {
                if tensor.elements() > 0 {
                    granularity.band(&tensor.shape, 0)?;
                }
            }
            if let Some(granularity) = plan.granularity {
                let shape = granularity.scale_shape(&tensor.shape)?;
                let slot =
                    |end, element| Slot::new(format!("{name}_{end}"), Dtype::Number(element), shape.clone());
                let is_mx = granularity == Granularity::Mx;
                plan.scales = Some(slot("scale", if is_mx { ElementType::E8m0 } else { ElementType::F32 })?);
                if target.has_zero_points() {
                    plan.zero_points = Some(slot("zero_point", zero_point_type(target.element))?);
                }
            }
        } else if let Some(scaling) = &tensor.scaling {
            let like = |array: &Array| Slot::new(array.name.clone(), array.dtype, array.shape.clone());
            plan.granularity = Some(scaling.granularity);
            plan.scales = Some(like(&scaling.scales)?);
            plan.zero_points = scaling.zero_points.as_ref().map(like).transpose()?;
        }
        Ok(plan)
    }

    /// Its codes, then any scales and zero points.
    pub fn slots(&mut self) -> impl Iterator<Item = &mut Slot> {
        [Some(&mut self.codes), self.scales.as_mut(), self.zero_points.as_mut()].into_iter().flatten()
    }

    /// Whether the array of codes, as it is now planned, says all that there is to know.
    pub fn is_plain(&self) -> bool {
        self.granularity.is_none()
            && self.layout == Layout::Nchw
            && self.codes.dtype.element() == self.element
    }

    /// Whether it is converted to codes, which without a record could be taken to own a neighbour as their scale.
    pub fn makes_codes(&self) -> bool {
        self.tensor.target.as_ref().is_some_and(|target| !target.element.is_real())
    }

    /// Its entry in the record, unless it holds no numbers.
    pub fn entry(&self) -> Option<(String, Entry)> {
        let entry = Entry {
            element: self.element?.name().to_owned(),
            shape: self.tensor.shape.clone(),
            layout: (self.layout != Layout::Nchw).then(|| self.layout.name().to_owned()),
            granularity: self.granularity,
            scale: self.scales.as_ref().map(|slot| slot.name.clone()),
            zero_point: self.zero_points.as_ref().map(|slot| slot.name.clone()),
        };
        Some((self.codes.name.clone(), entry))
    }

    /// Writes every array. `progress` is told of each batch of elements that is done.
    pub fn run(&mut self, output: &mut Output<'_>, progress: &mut dyn FnMut(u64)) -> Result<Outcome> {
        let mut outcome = Outcome {
            arrays: self.slots().map(|slot| slot.name.clone()).collect(),
            bytes: self.slots().map(|slot| slot.bytes).sum(),
            layout: self.layout,
            granularity: self.granularity,
            scales: ValueRange::EMPTY,
            zero_points: None,
            loss: None,
            has_side_file: false,
        };
        Sink::new(self, output, progress)
            .and_then(|sink| encode::run(self, sink, &mut outcome))
            .map_err(|error| error.within(self.tensor.name()))?;
        Ok(outcome)
    }
}
