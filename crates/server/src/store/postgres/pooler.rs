//! Refusing a pooler that lends a connection for one transaction at a time.
//!
//! Queries work through one, but it drops the news by which replicas follow each other's tasks.

use std::future::poll_fn;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::select;
use tokio_postgres::{AsyncMessage, Error};

use super::address::Address;

const PATIENCE: Duration = Duration::from_secs(5);

/// Whether one connection hears another. It sets nothing, since a pooler would pass that on to its other clients.
pub(super) async fn passes_news(Address { config, tls }: &Address) -> Result<bool, Error> {
    let (listener, mut listening) = config.connect(tls.clone()).await?;
    let (speaker, speaking) = config.connect(tls.clone()).await?;
    // It ends when the speaker is dropped.
    tokio::spawn(speaking);
    let hear = async {
        loop {
            match poll_fn(|context| listening.poll_message(context)).await.transpose()? {
                Some(AsyncMessage::Notification(_)) => return Ok(true),
                Some(_) => {}
                None => return Ok(false),
            }
        }
    };
    let speak = async {
        let channel = format!("nuncio_probe_{}", rand::random::<u64>());
        listener.batch_execute(&format!("LISTEN {channel}")).await?;
        speaker.batch_execute(&format!("NOTIFY {channel}")).await?;
        tokio::time::sleep(PATIENCE).await;
        Ok(false)
    };
    let is_heard = select(pin!(hear), pin!(speak)).await.factor_first().0;
    // A connection that is not let say goodbye leaves a complaint in the database's log.
    tokio::spawn(listening);
    is_heard
}
