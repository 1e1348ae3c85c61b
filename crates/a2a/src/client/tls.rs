//! Private certificate authorities and a client certificate.

use std::sync::OnceLock;

use reqwest::{Certificate, ClientBuilder, Identity};

use super::{ClientError, Failure};

static INSTALLED: OnceLock<Tls> = OnceLock::new();

/// What outbound TLS uses besides the system's authorities. Like proxies, it is [set](Self::install) for a process.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    pub(super) authorities: Vec<Certificate>,
    /// The system's authorities are not trusted.
    pub(super) is_exclusive: bool,
    pub(super) is_insecure: bool,
    pub(super) identity: Option<Identity>,
}

fn unusable(problem: &str) -> ClientError {
    ClientError::new(Failure::Unusable, problem)
}

impl Tls {
    /// Also trusts the certificates in `pem`.
    pub fn trust(mut self, pem: &[u8]) -> Result<Self, ClientError> {
        let found = Certificate::from_pem_bundle(without_bom(pem)).ok().filter(|found| !found.is_empty());
        self.authorities.extend(found.ok_or_else(|| unusable("it holds no certificate in PEM form"))?);
        self.checked()
    }

    /// Shows this certificate chain to a server that asks for one. The two may be one and the same text.
    pub fn identify(mut self, chain_pem: &[u8], key_pem: &[u8]) -> Result<Self, ClientError> {
        let key = if chain_pem == key_pem { &[] } else { without_bom(key_pem) };
        let identity = Identity::from_pem(&[without_bom(chain_pem), b"\n", key].concat());
        let problem = "a certificate and a private key without a passphrase are needed, in PEM form";
        self.identity = Some(identity.map_err(|_| unusable(problem))?);
        self.checked()
    }

    /// Makes these the settings of every [`Http`](super::Http) and webhook. Fails if any has been made already.
    pub fn install(self) -> Result<(), ClientError> {
        INSTALLED.set(self).map_err(|_| unusable("TLS settings must be installed once, before any client is made"))
    }

    /// The process's settings.
    #[doc(hidden)]
    pub fn installed() -> &'static Self {
        INSTALLED.get_or_init(Self::default)
    }

    /// Gives `builder` the authorities and no client certificate, as suits an address that a stranger chose.
    #[doc(hidden)]
    pub fn trusted_by(&self, builder: ClientBuilder) -> ClientBuilder {
        let authorities = self.authorities.iter().cloned();
        if self.is_exclusive { builder.tls_certs_only(authorities) } else { builder.tls_certs_merge(authorities) }
    }

    /// Gives `builder` the authorities and the client certificate.
    #[doc(hidden)]
    pub fn used_by(&self, builder: ClientBuilder) -> ClientBuilder {
        self.identity.iter().cloned().fold(self.trusted_by(builder), ClientBuilder::identity)
    }

    /// Certificates are parsed, and matched with their key, only when a client is built.
    fn checked(self) -> Result<Self, ClientError> {
        let own = Self { is_exclusive: true, ..self.clone() };
        own.used_by(reqwest::Client::builder()).build().map_err(ClientError::from_reqwest)?;
        Ok(self)
    }
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
