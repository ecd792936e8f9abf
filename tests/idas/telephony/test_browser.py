import shutil

from playwright.sync_api import expect, sync_playwright


def test_the_browser_phone_gets_a_number(served, asking, missing):
    if not (chromium := shutil.which("chromium")):
        missing("needs chromium")
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={asking}%noloop",
        "--disable-background-networking",
        "--no-proxy-server",
    ]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        page.goto(f"{served.url}/phone/")
        page.get_by_role("button", name="Call").click()
        captions = page.locator("#captions")
        expect(captions).to_contain_text("Susan Kowalski is 9010", timeout=30_000)
        expect(captions.locator(".caller")).to_have_text(["Kowalski", "Susan"])
        page.get_by_role("button", name="0").click()
        expect(captions).to_contain_text("No operator", timeout=10_000)
        page.screenshot(path=asking.with_name("phone.png"))
        page.get_by_role("button", name="Hang up").click()
        expect(page.get_by_role("status")).to_have_text("The call has ended.")
