//! Guarding the operator's routes.

use std::sync::Arc;

use bytes::Bytes;
use http::request::Parts;
use http::{Request, Response};
use hyper::body::Incoming;
use nuncio_a2a::{Error, ErrorKind};

use super::{Body, Front, refuse};
use crate::service::local;
use crate::{ApiKeys, Operator, OperatorRoute, StartError};

pub(crate) struct OperatorRoutes {
    mounted: Vec<(String, Box<dyn OperatorRoute>)>,
    key: String,
    check: ApiKeys,
    /// The key was given, or other machines can reach the server.
    always_needs_key: bool,
}

impl OperatorRoutes {
    pub(crate) fn new(
        mounted: Vec<(String, Box<dyn OperatorRoute>)>,
        key: Option<String>,
        is_exposed: bool,
    ) -> Result<Self, StartError> {
        let always_needs_key = is_exposed || key.is_some();
        let key = key.unwrap_or_else(|| format!("{:032x}", rand::random::<u128>()));
        Ok(Self { mounted, check: ApiKeys::new([("operator", &*key)])?, key, always_needs_key })
    }

    pub(super) fn find(&self, path: &str) -> Option<&dyn OperatorRoute> {
        let is_under =
            |prefix: &str| path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        self.mounted.iter().find(|(prefix, _)| is_under(prefix)).map(|(_, route)| &**route)
    }
}

impl Front {
    pub(crate) fn operator_key(&self) -> Option<&str> {
        let has_callers = || self.service.gate.apps.values().any(|slot| slot.current().app.has_callers());
        (self.operator.always_needs_key || has_callers()).then_some(&self.operator.key)
    }

    pub(super) async fn operate(
        self: &Arc<Self>,
        route: &dyn OperatorRoute,
        head: Parts,
        mut body: Incoming,
    ) -> Response<Body> {
        if route.is_public(head.uri.path()) {
            return route.handle(Request::from_parts(head, Bytes::new()), None).await.map(Body::chunks);
        }
        let read = async {
            if self.operator_key().is_none() {
                local::check(&head)?;
            } else if self.operator.check.holder(&head.headers).is_none() {
                return Err(Error::new(ErrorKind::Unauthenticated, "This address needs the operator key"));
            }
            self.read_json(None, &mut body).await
        };
        match read.await {
            Ok(body) => {
                let operator = Operator { front: self.clone() };
                route.handle(Request::from_parts(head, body), Some(operator)).await.map(Body::chunks)
            }
            Err(error) => refuse(&head, head.uri.path(), body, &error),
        }
    }
}
