//! Logs in Redis Streams: one server, Sentinel or Cluster.

mod address;
mod connections;
mod link;
mod reply;
mod role;
mod scan;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail};
use async_trait::async_trait;
use redis::{Cmd, ErrorKind, Value};
use tokio_util::task::AbortOnDropHandle;

use self::{address::Address, link::Link};
use super::{
    Access, Entry, EntryId, Error, Head, Log, NewEvent, Page, Result, Signals, signals::Coverage,
};
use crate::{
    offload::LARGE,
    session_id::SessionId,
    settings::{KeyPattern, Secret, Settings},
};

pub struct RedisLog {
    link: Arc<Link>,
    event_field: String,
    checkpoint_key: KeyPattern,
    checkpoint_ttl: Duration,
    _maintenance: AbortOnDropHandle<()>,
}

impl RedisLog {
    /// Fails on a bad URL or login. If the server is only away, the cause comes back beside the
    /// log, which keeps trying.
    pub async fn connect(
        url: &Secret,
        settings: &Settings,
    ) -> anyhow::Result<(Self, Option<anyhow::Error>)> {
        let mut address = Address::parse(url).context("the Redis URL cannot be used")?;
        let link = Link::new(settings.stream_key.clone(), settings.redis_timeout);
        let failure = link.connect(&mut address).await.err();
        if let Some(error) = &failure
            && (error.kind() == ErrorKind::AuthenticationFailed
                || matches!(error.code(), Some("NOAUTH" | "WRONGPASS")))
        {
            bail!("Redis refused the user name or password in the Redis URL");
        }
        let log = Self {
            _maintenance: AbortOnDropHandle::new(tokio::spawn(link.clone().maintain(address))),
            link,
            event_field: settings.event_field.clone(),
            checkpoint_key: settings.checkpoint_key.clone(),
            checkpoint_ttl: settings.checkpoint_ttl,
        };
        Ok((log, failure.map(|error| anyhow::anyhow!("cannot connect to Redis: {error}"))))
    }

    async fn command(&self, access: Access, command: &Cmd) -> Result<Value> {
        self.link.request(async |connections| connections.get(access).command(command).await).await
    }
}

#[async_trait]
impl Log for RedisLog {
    async fn read(
        &self,
        session: &SessionId,
        from: EntryId,
        count: usize,
        access: Access,
    ) -> Result<Vec<Entry>> {
        let (key, mut range) = (self.link.stream_key.key(session), redis::cmd("XRANGE"));
        range.arg(&key).arg(from.to_string()).arg("+").arg("COUNT").arg(count);
        let read = self.link.request(async |connections| {
            let connection = connections.get(access);
            if access == Access::Watch
                && connections.coverage == Coverage::Partial
                && let Some(reply) = connection.clone().tracked_in_cluster(&key, &range).await
            {
                return reply::entries(reply, &self.event_field);
            }
            reply::entries(connection.command(&range).await?, &self.event_field)
        });
        match read.await {
            Err(Error::NotAStream) => {
                Ok((from == EntryId::START).then(Entry::default).into_iter().collect())
            }
            entries => entries,
        }
    }

    async fn length(&self, session: &SessionId) -> Result<u64> {
        let key = self.link.stream_key.key(session);
        match self.command(Access::Poll, redis::cmd("XLEN").arg(key)).await {
            Ok(Value::Int(length)) => Ok(length.unsigned_abs()),
            Ok(_) | Err(Error::NotAStream) => Ok(0),
            Err(error) => Err(error),
        }
    }

    async fn head(&self, session: &SessionId) -> Result<Head> {
        let mut info = redis::cmd("XINFO");
        info.arg("STREAM").arg(self.link.stream_key.key(session));
        let head = self.link.request(async |connections| {
            match connections.get(Access::Poll).command(&info).await {
                Err(error) if error.detail() == Some("no such key") => Ok(Head::default()),
                reply => reply::head(reply?),
            }
        });
        match head.await {
            Err(Error::NotAStream) => Ok(Head { first: Some(EntryId::START), removed: 0 }),
            head => head,
        }
    }

    async fn append(&self, session: &SessionId, events: &[NewEvent]) -> Result<EntryId> {
        let key = self.link.stream_key.key(session);
        let mut transaction = redis::pipe();
        if events.len() > 1 {
            transaction.atomic();
        }
        for NewEvent { event, number, writer } in events {
            let name = if writer.is_some() { "index" } else { "seq" };
            transaction
                .cmd("XADD")
                .arg(&key)
                .arg("*")
                .arg(writer.as_deref().map(|writer| ("writer", writer)))
                .arg(number.map(|number| (name, number)))
                .arg(&self.event_field)
                .arg(event);
        }
        let bytes: usize = events.iter().map(|new| new.event.len()).sum();
        let access = if bytes > LARGE { Access::Bulk } else { Access::Poll };
        self.link
            .request(async |connections| {
                if transaction.is_transaction() && !connections.has_transactions {
                    let detail = "this user may not run MULTI, which several events at once need";
                    return Err(redis::make_extension_error("NOPERM".into(), Some(detail.into())));
                }
                reply::last_id(connections.get(access).pipeline(&transaction).await?)
            })
            .await
    }

    async fn sessions(&self, page: Option<&str>) -> Result<Page> {
        scan::sessions(&self.link, page).await
    }

    async fn load_checkpoint(&self, session: &SessionId) -> Result<Option<Vec<u8>>> {
        match self
            .command(Access::Bulk, redis::cmd("GET").arg(self.checkpoint_key.key(session)))
            .await?
        {
            Value::BulkString(checkpoint) => Ok(Some(checkpoint)),
            _ => Ok(None),
        }
    }

    async fn save_checkpoint(&self, session: &SessionId, checkpoint: &[u8]) -> Result<()> {
        let mut set = redis::cmd("SET");
        set.arg(self.checkpoint_key.key(session))
            .arg(checkpoint)
            .arg("PX")
            .arg(self.checkpoint_ttl.as_millis());
        // With GET, Redis refuses to overwrite anything but a string, so no log can be lost to this.
        self.command(Access::Bulk, set.arg("GET")).await.map(drop)
    }

    fn signals(&self) -> &Arc<Signals> {
        &self.link.signals
    }
}
