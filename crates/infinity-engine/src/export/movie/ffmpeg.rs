//! An ffmpeg process. It runs in the job directory on generated names, so it never parses a user's path as an
//! option or a protocol.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempPath;

use crate::error::Result;
use crate::export::job::Job;
use crate::files::{OutputFile, create_temp_file, to_write_error};

/// How ffmpeg names a file in `directory`. That is its working directory, except on Windows, which limits the length of
/// one to 260 characters.
pub(super) fn format_url(directory: &Path, name: impl AsRef<Path>) -> io::Result<String> {
    let path = if cfg!(windows) { std::path::absolute(directory.join(name))? } else { name.as_ref().into() };
    Ok(format!("file:{}", path.display()))
}

/// A running ffmpeg. Dropping it kills the process and deletes its output.
pub(super) struct Ffmpeg {
    child: Option<Child>,
    temp_path: TempPath,
}

impl Ffmpeg {
    /// Starts ffmpeg, which reads standard input and writes a video to a temporary file in `directory`.
    pub fn start(directory: &Path, temp_prefix: &str, arguments: &str) -> io::Result<Self> {
        let temp_path = create_temp_file(directory, temp_prefix)?.into_temp_path();
        let mut command = Command::new("ffmpeg");
        // Without `-xerror` it may exit with zero after failing to write the end of a file.
        command.args(["-loglevel", "error", "-xerror", "-y"]).args(arguments.split_whitespace());
        // SVT-AV1 has a log of its own, which would hide the cause of an error.
        command.env("SVT_LOG", "1").arg(format_url(directory, temp_path.file_name().unwrap_or_default())?);
        #[cfg(not(windows))]
        command.current_dir(directory);
        // On SIGINT, ffmpeg would finalize a truncated clip. In its own process group it does not receive Ctrl-C.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        {
            const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NEW_PROCESS_GROUP);
        }
        let child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let child =
            child.map_err(|cause| io::Error::other(format!("cannot run ffmpeg, which a video needs: {cause}")))?;
        Ok(Self { child: Some(child), temp_path })
    }

    pub fn write_input(&mut self, bytes: &[u8]) -> io::Result<()> {
        let input = self.child.as_mut().and_then(|child| child.stdin.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
        // If ffmpeg has closed the pipe, its own message has the cause.
        input.write_all(bytes).or_else(|cause| self.wait().and(Err(io::Error::other(cause))))
    }

    pub fn wait(&mut self) -> io::Result<()> {
        const MAX_MESSAGE_LINES: usize = 3;
        let output = self.child.take().ok_or(io::ErrorKind::BrokenPipe)?.wait_with_output()?;
        if output.status.success() {
            return Ok(());
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let message = stderr.lines().take(MAX_MESSAGE_LINES).collect::<Vec<_>>().join("; ");
        Err(io::Error::other(format!("ffmpeg failed ({}): {message}", output.status)))
    }

    /// Waits for ffmpeg to exit, and commits its temporary file to `output`.
    pub fn finish(mut self, job: &Job, output: &OutputFile) -> Result<()> {
        self.wait().map_err(to_write_error(output.path()))?;
        job.verify()?;
        self.temp_path.disable_cleanup(true);
        output.commit_file(&self.temp_path)
    }
}

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
