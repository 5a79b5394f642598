use crate::{Details, Engine, fused};

/// One row of a profile, as [`Summary::of`](crate::Summary::of) and [`csv::write`](crate::csv::write) see it.
///
/// Implement it for your own type. References and boxes have it too, so `&dyn` mixes types in one list.
pub trait IDlaLayerDataHandler {
    /// The name as the source gives it, fused parts and all.
    fn name(&self) -> &str;

    /// How long it ran.
    fn duration_ns(&self) -> Option<u64>;

    /// When it started, on the source's own clock.
    fn start_ns(&self) -> Option<u64> {
        None
    }

    /// When it ended.
    fn end_ns(&self) -> Option<u64> {
        self.start_ns()?.checked_add(self.duration_ns()?)
    }

    /// The one engine that ran it.
    fn engine(&self) -> Option<Engine> {
        None
    }

    /// Its time on each engine, where it used several. These replace [`engine`](Self::engine) in totals.
    fn engine_times(&self) -> &[(Engine, u64)] {
        &[]
    }

    /// The network's layers that were fused into this one. Of `{ForeignNode[first...last]}`, only the two ends are known.
    fn source_layers(&self) -> Vec<&str> {
        fused::source_layers(self.name())
    }

    /// Whatever else is known of it, which becomes further columns of the CSV.
    fn details(&self) -> Option<&Details> {
        None
    }
}

macro_rules! forward {
    ($pointer:ty) => {
        impl<T: IDlaLayerDataHandler + ?Sized> IDlaLayerDataHandler for $pointer {
            fn name(&self) -> &str {
                T::name(self)
            }

            fn duration_ns(&self) -> Option<u64> {
                T::duration_ns(self)
            }

            fn start_ns(&self) -> Option<u64> {
                T::start_ns(self)
            }

            fn end_ns(&self) -> Option<u64> {
                T::end_ns(self)
            }

            fn engine(&self) -> Option<Engine> {
                T::engine(self)
            }

            fn engine_times(&self) -> &[(Engine, u64)] {
                T::engine_times(self)
            }

            fn source_layers(&self) -> Vec<&str> {
                T::source_layers(self)
            }

            fn details(&self) -> Option<&Details> {
                T::details(self)
            }
        }
    };
}

forward!(&T);
forward!(Box<T>);
