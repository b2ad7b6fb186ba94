//! Who may see and do what.

mod claims;
mod denial;
mod grant;
mod jwks;
mod key;
mod verifier;

pub use denial::Denial;
pub use grant::Grant;
pub use verifier::Verifier;
