use bevy::log::error;
use infinity_engine::Result;

/// Logs an error once, although it may recur in every frame.
#[derive(Default)]
pub(super) struct ErrorLog {
    last_message: Option<String>,
}

impl ErrorLog {
    /// `subject` names what has failed.
    pub fn report(&mut self, subject: std::fmt::Arguments, result: Result<()>) {
        let message = result.err().map(|error| error.to_string());
        if let Some(message) = message.as_ref().filter(|_| message != self.last_message) {
            error!("cannot render {subject}: {message}");
        }
        self.last_message = message;
    }
}
