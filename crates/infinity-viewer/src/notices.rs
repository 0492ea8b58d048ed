//! One transient message above the toolbar.

use std::fmt::Display;
use std::time::Duration;

use eframe::egui::{Label, RichText, Ui};
use infinity_engine::{Error, Result};
use web_time::Instant;

use crate::theme;

struct Notice {
    text: String,
    is_warning: bool,
    /// Counted from the first frame that shows it.
    deadline: Option<Instant>,
}

#[derive(Default)]
pub struct Notices(Option<Notice>);

impl Notices {
    pub fn info(&mut self, text: impl Display) {
        self.0 = Some(Notice { text: text.to_string(), is_warning: false, deadline: None });
    }

    pub fn warn(&mut self, text: impl Display) {
        self.0 = Some(Notice { text: text.to_string(), is_warning: true, deadline: None });
    }

    pub fn warn_all(&mut self, warnings: &[String]) {
        if !warnings.is_empty() {
            self.warn(warnings.join("\n"));
        }
    }

    pub fn report_error<T>(&mut self, result: Result<T>) -> Option<T> {
        match &result {
            Ok(_) | Err(Error::Cancelled) => {}
            Err(error) => self.warn(error),
        }
        result.ok()
    }

    pub fn clear(&mut self) {
        self.0 = None;
    }

    pub fn is_showing(&mut self) -> bool {
        self.0.take_if(|notice| notice.deadline.is_some_and(|deadline| deadline <= Instant::now()));
        self.0.is_some()
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let Some(Notice { text, is_warning, deadline }) = &mut self.0 else { return };
        let display_time =
            Duration::from_millis(if *is_warning { 5000 } else { 1500 } + 60 * text.len().min(300) as u64);
        let deadline = deadline.get_or_insert_with(|| Instant::now() + display_time);
        ui.ctx().request_repaint_after(deadline.saturating_duration_since(Instant::now()));
        ui.add(Label::new(RichText::new(&*text).color(if *is_warning { theme::WARNING } else { theme::TEXT })).wrap());
    }
}
