//! A private authority, with a certificate for servers and one for clients.

use std::process::Command;

use tempfile::TempDir;

/// Its files are `ca`, `server` and `client`, each with a `.crt` and a `.key`. The server's has two
/// names, `redis.test` and `localhost`, and no IP address.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn new() -> Self {
        let directory = TempDir::new().unwrap();
        let signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=critical,CA:FALSE";
        let named = format!("{signed} -addext subjectAltName=DNS:redis.test,DNS:localhost");
        for (name, more) in [("ca", ""), ("server", &named), ("client", signed)] {
            let arguments = format!(
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
                 -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
            );
            let mut openssl = Command::new("openssl");
            let output =
                openssl.current_dir(&directory).args(arguments.split_whitespace()).output();
            assert!(output.as_ref().unwrap().status.success(), "{output:?}");
        }
        Self(directory)
    }

    pub fn path(&self, file: &str) -> String {
        self.0.path().join(file).to_str().unwrap().into()
    }
}
