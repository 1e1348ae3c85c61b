use std::fs;

use super::*;

#[test]
fn file_as_people_save_it_reads_like_a_clean_one() {
    let read = |text: &str| format!("{:?}", loaded(text).app);
    for clean in [CONCIERGE, STUDIO] {
        for saved in [
            format!("\u{feff}{clean}"),
            clean.replace('\n', "\r\n"),
            format!("---\n{clean}---\n"),
            clean.replace("STRING", "string").replace("LOW", "Low").replace(": true", ": True"),
        ] {
            assert_eq!(read(&saved), read(clean));
        }
    }
}

#[test]
fn anchors_and_merges_are_followed() {
    let text = "name: a\nagents:\n- &base {displayName: a, maxSteps: 4, modelSettings: {model: router}}\n- displayName: b\n  <<: *base";
    let agents = loaded(text).app.agents;
    assert_eq!((agents[1].name.as_str(), agents[1].max_steps), ("b", 4));
}

#[test]
fn folder_needs_exactly_one_app_file() {
    let folder = tempfile::tempdir().unwrap();
    let load = || load(folder.path(), &Overrides::default());
    assert!(load().unwrap_err().to_string().contains("holds none of app.yaml"));
    fs::write(folder.path().join("app.yml"), CONCIERGE).unwrap();
    assert_eq!(load().unwrap().app.agents[0].model.api_key, Some(Secret::File(folder.path().join("model.key"))));
    fs::write(folder.path().join("app.json"), STUDIO).unwrap();
    assert!(load().unwrap_err().to_string().contains("holds app.yml and app.json"));
}

#[test]
fn file_that_is_not_utf_8_text_is_named_as_such() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.yaml");
    let problem = || load(&file, &Overrides::default()).unwrap_err().to_string();
    assert!(problem().contains("a.yaml: cannot be read"));
    let utf_16: Vec<_> = "\u{feff}name: a".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, words) in [
        (&utf_16[..], "UTF-16"),
        (&utf_16[2..], "UTF-16"),
        (b"name: a\ndescription: caf\xe9", "a.yaml:2: this line is not UTF-8"),
        (b"\x1f\x8b\x08\0", "is not text"),
        (b"PK\x03\x04", "zip"),
        (&vec![b'#'; 9 << 20], "at most 8 MiB"),
    ] {
        fs::write(&file, bytes).unwrap();
        assert!(problem().contains(words), "{}", problem());
    }
}
