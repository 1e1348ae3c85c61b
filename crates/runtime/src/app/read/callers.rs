//! Reading who may call an app.

use std::collections::HashMap;

use nuncio_server::{GoogleAccessTokens, Oidc};

use super::{all, resources};
use crate::app::field::{Field, Object};
use crate::callers::Callers;

pub(super) fn read(list: Option<Field<'_>>) -> Option<Vec<Callers>> {
    if let Some(list) = list.filter(|list| list.json(&[]) == "[]") {
        return list.fail("callers is empty, which could mean nobody or anybody; add a caller, or remove the field");
    }
    let mut names = HashMap::new();
    all(resources(list).into_iter().map(|entry| entry.object(|entry| callers(entry, &mut names))))
}

/// `names` has the line of each key's owner so far.
fn callers<'a>(entry: &mut Object<'a>, names: &mut HashMap<&'a str, usize>) -> Option<Callers> {
    entry.refuse_unknown();
    let kind = entry.one_of(&["apiKey", "oidc", "googleIdToken", "googleAccessToken"]);
    // Beside a token's settings, a name is only a label.
    let name = if kind.is_some_and(|kind| kind.name == "apiKey") { entry.need("name") } else { entry.get("name") };
    let kind = kind?;
    match kind.name {
        "apiKey" => {
            let keys = all(one_or_more(kind)?.into_iter().map(Field::secret));
            let (field, name) = (name?, name?.word()?);
            if let Some(line) = names.insert(name, field.line) {
                return field.fail(format!(
                    "the caller on line {line} is also named {name:?}; rename one, or give one caller both keys: apiKey: [OLD, NEW]"
                ));
            }
            Some(Callers::ApiKey { name: name.to_owned(), keys: keys? })
        }
        "oidc" => kind.object(|oidc| {
            let (issuer, jwks_url) = (oidc.need("issuer"), oidc.get("jwksUrl").map(address));
            let issuer = issuer.and_then(if jwks_url.is_some() { word } else { address });
            let (audiences, allow) = (audiences(oidc), allow(oidc));
            let jwks_url = jwks_url.map_or(Some(None), |url| url.map(Some))?;
            Some(Callers::Oidc { issuer: issuer?, jwks_url, audiences: audiences?, allow: allow? })
        }),
        "googleIdToken" => kind.object(|google| {
            let jwks_url = google.get("jwksUrl").map_or(Some(Oidc::GOOGLE_KEYS.into()), address);
            let (issuer, audiences, allow) = (Oidc::GOOGLE.into(), audiences(google), allow(google));
            Some(Callers::Oidc { issuer, jwks_url: Some(jwks_url?), audiences: audiences?, allow: allow? })
        }),
        _ => kind.object(|google| {
            let url = google.get("tokenInfoUrl").map_or(Some(GoogleAccessTokens::TOKEN_INFO.into()), address);
            let allow = allow(google);
            Some(Callers::GoogleAccessToken { token_info_url: url?, allow: allow? })
        }),
    }
}

fn audiences(settings: &mut Object<'_>) -> Option<Vec<String>> {
    all(one_or_more(settings.one_of(&["audience", "audiences"])?)?.into_iter().map(word))
}

fn allow(settings: &mut Object<'_>) -> Option<Vec<String>> {
    settings.refuse_unknown();
    let wanted = "one whole subject, account id or email; there are no patterns";
    let is_exact = |text: &&str| !text.is_empty() && !text.contains('*') && !text.starts_with('@');
    let entries = one_or_more(settings.need("allow")?)?.into_iter();
    all(entries.map(|entry| entry.parsed(wanted, |text| Some(text).filter(is_exact).map(str::to_owned))))
}

fn one_or_more(field: Field<'_>) -> Option<Vec<Field<'_>>> {
    match field.peek_text() {
        Some(_) => Some(vec![field]),
        None if field.json(&[]) == "[]" => field.must_be("a list that is not empty"),
        None => Some(field.items()),
    }
}

fn word(field: Field<'_>) -> Option<String> {
    field.word().map(str::to_owned)
}

/// As it is written, since an issuer is compared as text.
fn address(field: Field<'_>) -> Option<String> {
    let text = word(field)?;
    Oidc::check_url(&text).map_or_else(|problem| field.fail(format!("{} {problem}", field.name)), |_| Some(text))
}

#[cfg(test)]
mod tests {
    use crate::app::{Problems, load_text};

    fn load(callers: &str) -> Result<usize, Problems> {
        let text =
            format!("name: a\nmodelSettings: {{model: openai/m}}\nagents: [{{displayName: a}}]\ncallers:\n{callers}");
        load_text(&text, "a.yaml".as_ref(), &Default::default()).map(|loaded| loaded.app.callers.len())
    }

    #[test]
    fn every_kind_is_read() {
        let callers = "- {name: site, apiKey: [env:OLD, file:new]}
- oidc: {issuer: 'https://id.example/', audience: agents, allow: [123456789012345678901]}
- oidc: {issuer: in-house, jwksUrl: 'https://id.example/keys', audience: [a, b], allow: me}
- {name: studio, googleIdToken: {audiences: [a], allow: [bot@p.example]}}
- googleAccessToken: {allow: [me@p.example]}";
        assert_eq!(load(callers).unwrap(), 5);
    }

    #[test]
    fn each_mistake_is_one_problem_on_its_line() {
        for (callers, line, words) in [
            ("  []", 4, "callers is empty"),
            ("- {apiKey: env:A}", 5, "add \"name\""),
            ("- {name: a}", 5, "add \"apiKey\" or \"oidc\""),
            ("- {name: a, apiKey: hunter2}", 5, "a secret is never written"),
            ("- {name: a, apikey: env:A}", 5, "did you mean \"apiKey\""),
            ("- {name: a, apiKey: env:A}\n- {name: a, apiKey: env:B}", 6, "line 5 is also named"),
            ("- oidc: {issuer: 'http://id.example', audience: a, allow: b}", 5, "issuer must be an https address"),
            ("- oidc: {issuer: a, jwksUrl: 'https://me:hunter2@id.example', audience: a, allow: b}", 5, "no user"),
            ("- oidc: {issuer: 'https://id.example', allow: b}", 5, "add \"audience\""),
            ("- googleIdToken: {audiences: [a]}", 5, "add \"allow\""),
            ("- googleAccessToken:\n    allow: []", 6, "not empty"),
            ("- googleAccessToken: {allow: ['*@p.example']}", 5, "no patterns"),
        ] {
            let problems = load(callers).unwrap_err();
            let is_right = matches!(&problems.0[..], [one] if one.line == Some(line) && one.message.contains(words));
            assert!(is_right && !problems.to_string().contains("hunter2"), "{callers}: {problems}");
        }
    }
}
