//! nginx, run in the foreground from a directory of its own.

use std::{fs, path::Path, process::Command};

use anyhow::Result;

use super::{Cores, Process};

/// For the `http` block. The built-in paths are ones that only root may write.
pub fn scratch_paths() -> String {
    ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|user| format!("{user}_temp_path scratch;"))
        .join(" ")
}

pub fn spawn(configuration: &str, directory: &Path, cores: &Cores) -> Result<Process> {
    let file = directory.join("nginx.conf");
    fs::write(&file, format!("daemon off;\npid pid;\n{configuration}"))?;
    // Debian keeps it in a directory that only root has on its path.
    let program = Some("/usr/sbin/nginx").filter(|path| Path::new(path).is_file());
    let mut command = Command::new(program.unwrap_or("nginx"));
    command.args(["-e", "stderr", "-p"]).arg(directory).arg("-c").arg(file);
    Process::spawn(&mut command, cores)
}
