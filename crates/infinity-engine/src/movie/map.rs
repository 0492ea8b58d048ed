//! Plans regions of a movie's exponential map, which all use the scene's reference orbit.

use std::f64::consts::TAU;
use std::path::Path;
use std::sync::Arc;

use glam::DMat2;

use super::layout::{MapLayout, MapLevel};
use super::map_cache::MapCache;
use super::survey::Survey;
use crate::error::{Error, Result};
use crate::geometry::{Tile, Transform};
use crate::plan::{Planner, Precision, Region, View};
use crate::render::Renderer;
use crate::samples::chunk::RenderChunk;
use crate::samples::mapping::PolarMapping;
use crate::scene::{Appearance, Scene};
use crate::task::block_on;

pub(crate) struct ExponentialMap {
    /// The scene, with the movie's iteration limit and its color range pinned.
    pub scene: Scene,
    pub(super) survey: Survey,
    pub(super) cache: Option<MapCache>,
    log2_corner_radius: f64,
    /// The grid of the scene's own frame.
    grid: Tile,
    planner: Planner,
}

impl ExponentialMap {
    pub fn new(renderer: &mut Renderer, scene: &Scene, layout: &MapLayout, directory: Option<&Path>) -> Result<Self> {
        const SURVEY_KEY: &str = "survey";
        if renderer.precision == Precision::Baseline {
            return Err(Error::invalid("precision", "baseline", "is for still images; use auto or exact"));
        }
        let open_cache = |directory| {
            let location = scene.clone().with_samples(scene.samples).with_appearance(Appearance::default());
            let version = env!("CARGO_PKG_VERSION");
            MapCache::open(directory, format!("{version} {} {:?}\n{location}", layout.frame, renderer.precision))
        };
        let cache = directory.map(open_cache).transpose()?;
        let mut planner = Planner::new(renderer.precision, false);
        let grid = Tile::from(layout.frame).scale(scene.samples);
        let cached_words = cache.as_ref().map_or(Ok(None), |cache| cache.read(SURVEY_KEY))?;
        let survey = match cached_words.as_deref().and_then(Survey::from_words) {
            Some(survey) => survey,
            None => {
                let survey = Survey::compute(&mut planner, View { scene, grid }, &mut renderer.get_plan_context())?;
                cache.iter().try_for_each(|cache| cache.write(SURVEY_KEY, &survey.to_words()))?;
                survey
            }
        };
        let mut scene = Scene { iterations: Some(survey.iteration_limit), ..scene.clone() };
        scene.appearance.range.get_or_insert(survey.view_range);
        Ok(Self { log2_corner_radius: layout.get_log2_corner_radius(&scene), scene, survey, cache, grid, planner })
    }

    /// The samples of a strip. They are offset by one column and one row, so that each has the neighbors that relief
    /// lighting reads.
    pub(super) fn get_strip_mapping(&self, level: &MapLevel, strip: i64, transform: Transform) -> PolarMapping {
        let column_count = level.column_count * self.scene.samples;
        let rows_per_octave = level.rows_per_octave * self.scene.samples;
        let first_row = strip * i64::from(level.strip_height * self.scene.samples) - 1;
        PolarMapping {
            column_count,
            rows_per_octave,
            log2_outer_radius: self.log2_corner_radius - first_row as f64 / f64::from(rows_per_octave),
            transform: Transform(transform.0 * DMat2::from_angle(-TAU / f64::from(column_count))),
        }
    }

    /// Plans `area` of `polar`, with the channels that `appearance` reads. The result does not depend on earlier calls.
    pub fn plan_chunk(
        &mut self,
        renderer: &mut Renderer,
        appearance: &Appearance,
        polar: &PolarMapping,
        area: Tile,
    ) -> Result<RenderChunk> {
        let view = View { scene: &self.scene.clone().with_appearance(appearance.clone()), grid: self.grid };
        let region = Region { area, polar: Some(polar) };
        let context = &mut renderer.get_plan_context();
        let params = block_on(self.planner.plan(view, region, self.survey.iteration_limit, context))?;
        Ok(RenderChunk { area, layout: params.layout, regions: vec![(area, Arc::new(params))] })
    }
}
