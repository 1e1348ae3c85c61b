//! Reading a secret from Google Secret Manager.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use crc::{CRC_32_ISCSI, Crc};
use secrecy::SecretString;

use super::cache::{Fetched, Refused};
use super::google::address;
use super::{Error, Google};

const SERVICE: [&str; 2] = ["NUNCIO_SECRET_MANAGER_URL", "https://secretmanager.googleapis.com"];
/// How long a secret's version, which may be an alias such as `latest`, is taken to stay the same.
const LIFE: Duration = Duration::from_secs(60);
/// At start there is no earlier value to go on with, so one hiccup would refuse the app.
const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(2);
const CRC_32C: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

impl Google {
    /// What `projects/P/secrets/S/versions/V` holds.
    pub(crate) async fn secret(self: &Arc<Self>, version: &String, refused: Refused) -> Result<SecretString, Error> {
        let fetch = || {
            let (google, url) = (self.clone(), address(SERVICE, &format!("{version}:access")));
            async move { (|| google.access(&url)).retry(RETRIES).when(|error| error.is_transient).await }
        };
        self.secrets.get(version, refused, fetch).await
    }

    async fn access(&self, url: &str) -> Result<Fetched, Error> {
        let (answer, sent) = self.call(|http| http.get(url)).await?;
        let bytes = STANDARD_PAD_INDIFFERENT.decode(answer.text("/payload/data", &sent)?).ok();
        let checksum = answer.body["payload"]["dataCrc32c"].as_str();
        let bytes = bytes.filter(|bytes| checksum.is_none_or(|sum| sum.parse() == Ok(CRC_32C.checksum(bytes))));
        let bytes = bytes.ok_or_else(|| Error::passing("it was damaged on the way"))?;
        let text = String::from_utf8(bytes).map_err(|_| Error::lasting("it is not text"))?;
        Ok(Fetched { value: text.into(), life: LIFE, outlasts_outages: true })
    }
}
