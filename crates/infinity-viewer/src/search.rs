//! The searches that keyboard shortcuts start.

use infinity_engine::explore::{find_minibrot_near, find_misiurewicz_near, set_depth_fraction};
use infinity_engine::orbit::{find_minibrot_async, unskew_async};
use infinity_engine::{Error, Executor, Offset, Scene, Size, Task};

use crate::readout::format_thousands;

#[derive(Clone, Copy)]
pub enum Search {
    MinibrotInView,
    /// The minibrot at the pointer, to this fraction of its depth.
    MinibrotAtPointer(f64),
    MisiurewiczAtPointer,
    /// The transform that makes the features at the center round.
    Unskew,
}

pub struct SearchResult {
    pub scene: Scene,
    pub message: String,
}

impl Search {
    pub fn start(self, scene: Scene, size: Size, pointer: Offset) -> Task<SearchResult> {
        Executor::default().spawn(move |progress| async move {
            let minibrot = match self {
                Self::MinibrotInView => find_minibrot_async(&scene, size, &progress).await?,
                Self::MinibrotAtPointer(fraction) => set_depth_fraction(
                    find_minibrot_near(&scene, pointer, &progress).await?,
                    &scene.viewport,
                    fraction,
                )?,
                Self::Unskew => {
                    return Ok(SearchResult {
                        scene: unskew_async(&scene, &progress).await?,
                        message: "Unskewed".into(),
                    });
                }
                Self::MisiurewiczAtPointer => {
                    let found = find_misiurewicz_near(&scene, pointer, &progress).await?;
                    let [preperiod, period] =
                        [found.preperiod, found.period].map(|count| format_thousands(count.into()));
                    let message =
                        format!("Centered on a Misiurewicz point of preperiod {preperiod} and period {period}");
                    return Ok(SearchResult { scene: found.scene, message });
                }
            };
            if minibrot.period == 1 {
                return Err(Error::NotFound("Zoom in on the edge of the set first, and try again".into()));
            }
            let message = format!("Found a minibrot of period {}", format_thousands(minibrot.period.into()));
            Ok(SearchResult { scene: minibrot.scene, message })
        })
    }
}
