//! Real Chromium, driven through chromedriver.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use base64::Engine as _;
use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::server::{PASSWORD, Server};
use crate::support::{Reports, Running, eventually};

const FLAGS: [&str; 9] = [
    "--headless",
    "--hide-scrollbars",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
];

pub(crate) const DESKTOP: (u32, u32) = (1360, 860);
pub(crate) const PHONE: (u32, u32) = (375, 800);

pub(crate) struct Browser {
    client: Client,
    runtime: Runtime,
    /// The session's address, for the commands that only Chromium has.
    session: String,
    _driver: Running,
    _scratch: TempDir,
}

impl Browser {
    pub(crate) fn start() -> Self {
        let scratch = TempDir::new().unwrap();
        let mut command = Command::new("chromedriver");
        let mut driver = Running::start(command.arg("--port=0").env("TMPDIR", scratch.path()));
        let address = eventually("chromedriver to listen", || {
            // It takes a port that is free for IPv6, and exits if that one is in use for IPv4.
            if driver.has_ended() {
                driver = Running::start(&mut command);
            }
            let output = driver.output();
            let (port, _) = output.split_once("successfully on port ")?.1.split_once('.')?;
            Some(format!("http://127.0.0.1:{port}"))
        });
        let mut args = FLAGS.to_vec();
        // Chromium's sandbox does not work for root.
        args.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let capabilities = json!({
            "goog:chromeOptions": { "args": args },
            "goog:loggingPrefs": { "browser": "SEVERE" },
            "timeouts": { "script": 300_000 },
        });

        let runtime = Runtime::new().unwrap();
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities(serde_json::from_value(capabilities).unwrap());
        let client = runtime.block_on(builder.connect(&address)).unwrap();
        let id = runtime.block_on(client.session_id()).unwrap().unwrap();
        let session = format!("{address}/session/{id}");
        let browser = Self { client, runtime, session, _driver: driver, _scratch: scratch };
        browser.resize(DESKTOP);
        browser
    }

    pub(crate) fn log_in(&self, server: &Server, user: &str) {
        self.open(&server.url("/"));
        self.fill("[name=name]", user);
        self.fill("[name=password]", PASSWORD);
        self.go("main button");
    }

    pub(crate) fn open(&self, url: &str) {
        self.runtime.block_on(self.client.goto(url)).unwrap();
    }

    /// Waits for an element to be there.
    #[track_caller]
    pub(crate) fn find(&self, css: &str) -> Element {
        eventually(css, || self.runtime.block_on(self.client.find(Locator::Css(css))).ok())
    }

    /// Waits for an element that holds the text.
    #[track_caller]
    pub(crate) fn sees(&self, css: &str, text: &str) {
        let holds = "return [...document.querySelectorAll(arguments[0])]
            .some((element) => element.textContent.includes(arguments[1]))";
        self.until(&format!("{text:?} in {css}"), holds, vec![css.into(), text.into()]);
    }

    /// Waits for an element that holds the message of a code.
    #[track_caller]
    pub(crate) fn sees_report(&self, css: &str, expected: &str) {
        let script =
            "return [...document.querySelectorAll(arguments[0])].map((it) => it.textContent)";
        eventually(&format!("`{expected}` in {css}"), || {
            let texts =
                self.runtime.block_on(self.client.execute(script, vec![css.into()])).ok()?;
            texts.as_array()?.iter().any(|text| text.reports(expected)).then_some(())
        });
    }

    pub(crate) fn count(&self, css: &str) -> u64 {
        let count =
            self.script("return document.querySelectorAll(arguments[0]).length", vec![css.into()]);
        count.as_u64().unwrap()
    }

    /// Tries again if a live update takes the element away just then.
    #[track_caller]
    pub(crate) fn click(&self, css: &str) {
        eventually(css, || self.runtime.block_on(self.find(css).click()).ok());
    }

    /// Clicks something that leads to another page, and waits until that has loaded.
    #[track_caller]
    pub(crate) fn go(&self, css: &str) {
        self.leaving(|| self.click(css));
    }

    #[track_caller]
    pub(crate) fn leaving(&self, act: impl FnOnce()) {
        // It also answers the question that a dangerous button asks.
        self.script("window.left = true; window.confirm = () => true", vec![]);
        // A test is quick enough for its next click to pass for half of a double click.
        self.script("if (origin !== 'null') sessionStorage.clear()", vec![]);
        act();
        let arrived = "const refusal = document.querySelector('#outcome .bad');
            return !window.left && document.readyState === 'complete' && !refusal";
        self.until("the next page", arrived, vec![]);
    }

    #[track_caller]
    pub(crate) fn fill(&self, css: &str, text: &str) {
        let field = self.find(css);
        self.runtime.block_on(field.clear()).unwrap();
        self.runtime.block_on(field.send_keys(text)).unwrap();
    }

    /// Puts text in as the clipboard would, line breaks and all.
    #[track_caller]
    pub(crate) fn paste(&self, css: &str, text: &str) {
        self.click(css);
        self.devtools("Input.insertText", json!({ "text": text }));
    }

    /// The middle of an element, for [`Self::click_at`].
    #[track_caller]
    pub(crate) fn place_of(&self, css: &str) -> (f64, f64) {
        let (x, y, width, height) = self.runtime.block_on(self.find(css).rectangle()).unwrap();
        (x + width / 2.0, y + height / 2.0)
    }

    pub(crate) fn click_at(&self, (x, y): (f64, f64)) {
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.devtools("Input.dispatchMouseEvent", event);
        }
    }

    pub(crate) fn set_offline(&self, offline: bool) {
        let conditions = json!({ "offline": offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1 });
        self.devtools("Network.enable", json!({}));
        self.devtools("Network.emulateNetworkConditions", conditions);
    }

    /// For dates and lists, where the keys to press depend on the locale.
    #[track_caller]
    pub(crate) fn choose(&self, css: &str, value: &str) {
        self.find(css);
        self.script(
            "document.querySelector(arguments[0]).value = arguments[1]",
            vec![css.into(), value.into()],
        );
    }

    #[track_caller]
    pub(crate) fn drop_file(&self, file: &Path) {
        let input = self.find("input[type=file]");
        self.runtime.block_on(input.send_keys(file.to_str().unwrap())).unwrap();
    }

    #[track_caller]
    pub(crate) fn script(&self, script: &str, args: Vec<Value>) -> Value {
        self.runtime.block_on(self.client.execute(script, args)).unwrap()
    }

    #[track_caller]
    fn until(&self, what: &str, script: &str, args: Vec<Value>) {
        let result = || self.runtime.block_on(self.client.execute(script, args.clone())).ok();
        eventually(what, || result().filter(|holds| *holds == true));
    }

    pub(crate) fn resize(&self, (width, height): (u32, u32)) {
        let metrics =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
    }

    pub(crate) fn prefer_colours(&self, scheme: &str) {
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        self.devtools("Emulation.setEmulatedMedia", features);
    }

    /// The errors in the console since the last call.
    pub(crate) fn console_errors(&self) -> Vec<String> {
        let entries = self.command("se/log", json!({ "type": "browser" }));
        entries.as_array().unwrap().iter().map(|entry| entry["message"].to_string()).collect()
    }

    /// What axe-core finds serious or critical on this page.
    pub(crate) fn barriers(&self) -> Vec<String> {
        let axe = env::var("DAGFERRY_TEST_AXE")
            .expect("run this through tests/run, which installs axe-core");
        if self.script("return !window.axe", vec![]) == true {
            self.script(&fs::read_to_string(axe).unwrap(), vec![]);
        }
        let judge = "return axe.run({ preload: false, resultTypes: ['violations'] }).then(({ violations }) => violations
            .filter(({ impact }) => impact === 'serious' || impact === 'critical')
            .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`))";
        serde_json::from_value(self.script(judge, vec![])).unwrap()
    }

    /// What scrolls sideways, and the statuses, times and controls that are cut off. A graph may pan.
    pub(crate) fn too_wide(&self) -> Vec<String> {
        let judge = "const root = document.documentElement;
            const all = (css) => [...document.querySelectorAll(css)].filter((it) => !it.closest('.viewport'));
            const scrolls = (it) => it.scrollWidth > it.clientWidth + 1
                && (it === root || ['auto', 'scroll'].includes(getComputedStyle(it).overflowX));
            const isCut = (it) => it.getBoundingClientRect().right
                > (it.closest('.card') ?? root).getBoundingClientRect().right + 1;
            return [...all(':not(input, textarea)').filter(scrolls), ...all('.badge, time, .button, .cell').filter(isCut)]
                .map((it) => `too wide: ${it.outerHTML.slice(0, 120)}`)";
        serde_json::from_value(self.script(judge, vec![])).unwrap()
    }

    /// Saves a picture of the whole page, if `DAGFERRY_TEST_SCREENSHOTS` names a folder for it.
    pub(crate) fn photograph(&self, name: &str) {
        let Some(folder) = env::var_os("DAGFERRY_TEST_SCREENSHOTS") else { return };
        let mut clip = self.devtools("Page.getLayoutMetrics", json!({}))["cssContentSize"].take();
        clip["scale"] = 1.into();
        let options = json!({ "captureBeyondViewport": true, "clip": clip });
        let picture = self.devtools("Page.captureScreenshot", options);
        let png = base64::prelude::BASE64_STANDARD.decode(picture["data"].as_str().unwrap());
        fs::create_dir_all(&folder).unwrap();
        fs::write(Path::new(&folder).join(format!("{name}.png")), png.unwrap()).unwrap();
    }

    fn devtools(&self, command: &str, params: Value) -> Value {
        self.command("goog/cdp/execute", json!({ "cmd": command, "params": params }))
    }

    fn command(&self, name: &str, body: Value) -> Value {
        let client = reqwest::blocking::Client::builder().no_proxy().timeout(None).build().unwrap();
        let reply = client.post(format!("{}/{name}", self.session)).json(&body).send().unwrap();
        reply.error_for_status().unwrap().json::<Value>().unwrap()["value"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let page = self
                .runtime
                .block_on(self.client.execute("return document.body.innerText", vec![]));
            eprintln!("--- the page in the browser ---\n{page:?}");
        }
        // Killing the driver alone would leave Chromium running.
        let _ = self.runtime.block_on(self.client.clone().close());
    }
}
