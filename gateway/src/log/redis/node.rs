//! A connection to one node of a cluster, which the redis crate's client opens and replaces as it likes.

use redis::{
    Arg, AsyncConnectionConfig, Cmd, IntoConnectionInfo, Pipeline, RedisFuture, RedisResult, Value,
    aio::{ConnectionLike, MultiplexedConnection},
    cluster_async::Connect,
};

use super::{
    commands::{refusal_as_none, track},
    dial::dial,
};

/// Each request has a clone of its own.
#[derive(Clone)]
pub(super) struct Node {
    connection: MultiplexedConnection,
    /// While a slot moves, its new node serves a command only if `ASKING` came just before it. The
    /// crate sends the two apart, so other sessions' commands come between them on a shared
    /// connection. Here `ASKING` is held back, to go in one write with its command.
    is_asking: bool,
}

impl Connect for Node {
    fn connect_with_config<'a, T>(node: T, config: AsyncConnectionConfig) -> RedisFuture<'a, Self>
    where
        T: IntoConnectionInfo + Send + 'a,
    {
        Box::pin(async move {
            let node = node.into_connection_info()?;
            let hears_pushes = node.redis_settings().protocol().supports_resp3();
            let mut connection = dial(node, config).await?;
            if hears_pushes {
                refusal_as_none(track().query_async(&mut connection).await)?;
            }
            Ok(Self { connection, is_asking: false })
        })
    }
}

impl Node {
    /// Gives `count` replies, after `offset` that only have to be no errors.
    async fn ask(
        &mut self,
        commands: impl Iterator<Item = Cmd>,
        offset: usize,
        count: usize,
    ) -> RedisResult<Vec<Value>> {
        let mut pipeline = redis::pipe();
        pipeline.cmd("ASKING");
        commands.for_each(|command| _ = pipeline.add_command(command));
        let replies = self.connection.req_packed_commands(&pipeline, 0, 1 + offset + count).await?;
        let mut replies = replies.into_iter();
        for reply in replies.by_ref().take(1 + offset) {
            reply.extract_error()?;
        }
        Ok(replies.collect())
    }
}

impl ConnectionLike for Node {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        if matches!(command.args_iter().next(), Some(Arg::Simple(b"ASKING"))) {
            self.is_asking = true;
            Box::pin(async { Ok(Value::Okay) })
        } else if std::mem::take(&mut self.is_asking) {
            let replies = self.ask([command.clone()].into_iter(), 0, 1);
            Box::pin(async { Ok(replies.await?.pop().unwrap_or(Value::Nil)) })
        } else {
            self.connection.req_packed_command(command)
        }
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        if !std::mem::take(&mut self.is_asking) {
            return self.connection.req_packed_commands(pipeline, offset, count);
        }
        let [multi, exec] =
            ["MULTI", "EXEC"].map(|name| pipeline.is_transaction().then(|| redis::cmd(name)));
        let commands = multi.into_iter().chain(pipeline.cmd_iter().cloned()).chain(exec);
        Box::pin(self.ask(commands, offset, count))
    }

    fn get_db(&self) -> i64 {
        self.connection.get_db()
    }
}
