//! Drives headless Chromium with real mouse and key events, through its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::have;

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    _profile: tempfile::TempDir,
}

impl Browser {
    /// Opens a page, with no network. `None` where Chromium is not installed.
    pub fn open(page: &Path) -> Option<Browser> {
        have(&["chromium"]).then_some(())?;
        let profile = tempfile::tempdir().unwrap();
        // Chromium speaks on descriptors 3 and 4. Its sandbox does not start as root or in most containers.
        let launch = "exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
                      --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' --window-size=1280,900 \
                      --remote-debugging-pipe --user-data-dir=\"$0\" 3<&0 4>&1 </dev/null >/dev/null 2>&1";
        let mut command = Command::new("sh");
        command.args(["-c", launch]).arg(profile.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Browser { process, replies, session: None, calls: 0, _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached =
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        browser.call("Runtime.enable", json!({}));
        browser.visit(&format!("file://{}", page.display()));
        Some(browser)
    }

    /// Loads a page afresh.
    pub fn visit(&mut self, url: &str) {
        for url in ["about:blank", url] {
            self.call("Page.navigate", json!({"url": url}));
        }
        self.eval(
            "new Promise((done) => (document.readyState === 'complete' ? done() : (onload = () => done())))",
        );
        self.settle();
    }

    /// Any error that the page throws meanwhile fails the test.
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.process.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            let mut reply: Value =
                serde_json::from_slice(bytes.strip_suffix(&[0]).expect("Chromium is running")).unwrap();
            assert!(reply["method"] != "Runtime.exceptionThrown" && reply["error"].is_null(), "{reply}");
            if reply["id"] == self.calls {
                return reply["result"].take();
            }
        }
    }

    pub fn eval(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut reply = self.call("Runtime.evaluate", parameters);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all =
            format!("[...document.querySelectorAll({})].map((found) => found.textContent)", json!(selector));
        serde_json::from_value(self.eval(&all)).unwrap()
    }

    pub fn click(&mut self, selector: &str) {
        let centre = self.eval(&format!(
            "{{ const found = document.querySelector({}); found.scrollIntoView({{block: 'center'}}); \
             const box = found.getClientRects()[0]; [box.x + box.width / 2, box.y + box.height / 2] }}",
            json!(selector)
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event =
                json!({"type": kind, "x": centre[0], "y": centre[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
        self.settle();
    }

    /// Waits for what an event sets off: a link's `hashchange`, and the unpacking of a loop's details.
    pub fn settle(&mut self) {
        self.eval(
            "(async () => { do await new Promise((done) => requestAnimationFrame(() => setTimeout(done))); \
             while (document.querySelector('[aria-busy]')); })()",
        );
    }

    /// Goes back or forward within the page.
    pub fn go(&mut self, steps: i32) {
        self.eval(&format!(
            "new Promise((done) => {{ addEventListener('popstate', () => done()); history.go({steps}); }})"
        ));
        self.settle();
    }

    /// Presses `Tab`, `Enter`, `Escape`, or the key of one character.
    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "Escape" => (27, ""),
            _ => (key.as_bytes()[0].to_ascii_uppercase(), key),
        };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
        self.settle();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium quits when its pipe closes.
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
