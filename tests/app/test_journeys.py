"""Each role's way through the app, in a real browser."""

import csv
import json
import re

import exports
import pytest
from playwright.sync_api import expect
from study import GRAVE, LOW, day, person, picture, post
from web import PASSWORD, Site, keep_screenshot

MARKUP = "<b id=x>so</b> {{ 7+7 }} & more"
SIGNED = {"consented_at": day(90), "guardian_consented_at": day(90)}


@pytest.fixture
def site(study, reddit_server):
    contacts = "Night line: 0800 000 000; https://help.example"
    with Site(reddit_server.joined(study).using(support_contacts=contacts)) as site:
        yield site


@pytest.fixture
def page(browser):
    page = browser.new_page()
    page.set_default_timeout(120_000)
    yield page
    page.context.close()


def look(page, name):
    for width in (375, 1280):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.locator("html").bounding_box()["width"] == width
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        keep_screenshot(page, f"{name}-{width}")


def press(page, name):
    page.get_by_role("button", name=name).click()


def join(page, link, name=None):
    page.goto(link)
    if name:
        page.get_by_label("Choose a name").fill(name)
    page.get_by_label("Choose a password").fill(PASSWORD)
    press(page, "Join")
    expect(page.get_by_role("status")).to_contain_text("Welcome")


def check_in(page, text):
    page.get_by_role("link", name="Home").click()
    page.get_by_label("Write a check-in").fill(text)
    press(page, "Check in")
    expect(page.locator("h1")).to_have_text("Thank you for checking in")
    return page.locator("main section").all_inner_texts()


def test_a_participant_checks_in_donates_links_reddit_and_leaves(site, page, tmp_path):
    study = site.study
    study.enrol(person(age=19, **SIGNED))
    study.ingest(
        *(post(text=LOW if n % 3 == 0 else "A good day.", days_ago=4 * n) for n in range(18))
    )
    study.run()
    join(page, site.invitation("participant", "ana"), "moth")
    expect(page.get_by_role("img", name="Low mood, week by week: 6 of 18")).to_be_visible()
    look(page, "home")

    result, support = check_in(page, "Baked bread with my brother, and it was lovely.")
    assert "Nothing in this check-in stood out" in result
    assert "0800 000 000" in support
    assert "Nobody is watching this page in real time" in support
    support, result = check_in(page, f"{GRAVE[:-1]} {MARKUP}")
    assert "0800 000 000" in support
    assert "What stood out" in result
    look(page, "result")
    assert (
        "not in English"
        in check_in(page, "Heute war ein sehr schöner Tag, und wir waren lange im Wald spazieren.")[
            0
        ]
    )

    page.get_by_role("link", name="Home").click()
    assert "someone now" in page.locator("main section").first.inner_text()
    photo = {"name": "a.png", "mimeType": "image/png", "buffer": picture()[:40]}
    page.get_by_label("Write a check-in").fill("Look.")
    page.get_by_label("Add a photo").set_input_files(photo)
    press(page, "Check in")
    expect(page.get_by_role("alert")).to_contain_text("The photo")
    expect(page.get_by_label("Write a check-in")).to_have_value("Look.")
    page.get_by_label("Add a photo").set_input_files(
        photo | {"buffer": picture("I am so anxious, I keep\nhaving panic attacks")}
    )
    press(page, "Check in")
    expect(page.get_by_role("heading", name="Worry")).to_be_visible()

    page.get_by_role("link", name="Donate").click()
    export = exports.zipped(tmp_path / "export.zip", exports.reddit(f"kept {MARKUP}"))
    page.get_by_label("Your export").set_input_files(export)
    press(page, "Preview")
    expect(page.locator("main")).to_contain_text(MARKUP)
    look(page, "donation")
    assert [text for text, _ in study.waiting() if "Heute" not in text] == []  # kept, unread
    page.locator("article", has_text="kept comment").get_by_label("Leave this out").check()
    press(page, "Donate all")
    expect(page.get_by_role("status")).to_contain_text("Thank you")
    donated = " ".join(text for text, _ in study.waiting())
    assert (MARKUP in donated, "kept comment" in donated) == (True, False)

    press(page, "Link Reddit")
    state = re.search(
        r"state=([\w-]+)", page.get_by_role("link", name="Continue").get_attribute("href")
    )[1]
    page.goto(f"{site.url}/me/reddit/callback?state={state}&code=mossy")
    expect(page.get_by_role("button", name="Unlink Reddit")).to_be_visible()

    page.get_by_role("link", name="Choices").click()
    page.get_by_label("Pictures").uncheck()
    page.get_by_label("A person may follow up").check()
    press(page, "Save")
    look(page, "choices")
    assert "text review" in study.command("consent", "list").stdout

    page.get_by_role("link", name="Account").click()
    look(page, "account")
    with page.expect_download() as saved:
        press(page, "Download my data")
    assert json.loads(saved.value.path().read_text())["participant_id"] == "ana"
    page.get_by_label("Your password, to be sure").fill(PASSWORD)
    press(page, "Erase my data")
    expect(page.locator("h1")).to_have_text("Your data is erased")
    assert study.owner("select from users union all select from revisions") == []


def test_a_guardian_gives_and_withdraws_permission(site, page):
    site.study.enrol(person(guardian_consented_at="", name="Ana Quill"))
    join(page, site.invitation("guardian", "ana"), "dad")
    page.get_by_label("Words").first.check()
    press(page, "Save")
    look(page, "guardian")
    site.study.ingest(post(days_ago=0))
    assert len(site.study.waiting()) == 1
    press(page, "Withdraw everything")
    expect(page.get_by_label("Words").first).not_to_be_checked()
    assert site.study.waiting() == []


def test_a_reviewer_works_the_queue(site, page):
    details = {"scopes": "text review", **SIGNED}
    site.study.enrol(
        person(name="Ana Quill", contact="ana@example.org", **details), person("ben", **details)
    )
    rows = [post(who, LOW, days_ago=35 + 6 * n) for who in ("ana", "ben") for n in range(4)]
    site.study.ingest(*rows, post(text=f"I told Quill `{MARKUP}`. {GRAVE}"), post(days_ago=9))
    site.study.run()
    join(page, site.invitation("reviewer", "rae"))
    press(page, "Sign out")
    look(page, "sign-in")
    page.get_by_label("Name").fill("Rae")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.locator(".row")).to_have_count(2)
    look(page, "queue")

    page.locator(".row.urgent:first-of-type").click()
    expect(page.locator("article").first).to_contain_text("3 days ago")
    expect(page.locator("article").first).to_contain_text("{{ 7+7 }} & more")
    assert (page.locator("#x").count(), "Quill" in page.content()) == (0, False)
    assert any(each in GRAVE for each in page.locator("mark").all_inner_texts())
    press(page, "Claim")
    page.get_by_label("Why do you need").select_option("there is a risk to life")
    press(page, "Reveal")
    expect(page.locator("main")).to_contain_text("ana@example.org")
    look(page, "case")
    page.get_by_label("What came of it?").select_option("referred")
    press(page, "Close the case")
    expect(page.locator(".row")).to_have_count(1)
    assert site.study.analyst("select outcome from cases where urgent") == [("referred",)]


def test_a_coordinator_imports_a_roster_and_invites(site, page):
    roster = site.study.roster(
        person(name="=1+1", **SIGNED),
        person("<i>ben</i>", guardian_consented_at=""),
        person("cy", birth_date="soon"),
    )
    join(page, site.invitation("coordinator", "cam"))
    for button, enrolled in (("Check it first", 0), ("Import", 2)):
        page.get_by_label("Roster CSV").set_input_files(roster)
        press(page, button)
        expect(page.locator("main")).to_contain_text("roster.csv, line 4")
        look(page, "roster")
        page.get_by_role("link", name="Back to the list").click()
        expect(page.locator("tr")).to_have_count(enrolled + 1)
    page.get_by_role("link", name="2 with something due").click()
    expect(page.locator("tr", has_text="<i>ben</i>")).to_contain_text("a guardian's permission")
    expect(page.locator("tr", has_text="a first donation")).to_contain_text("ana")
    with page.expect_download() as saved:
        press(page, "Links for participants")
    ben, ana = csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines())
    assert (ana["name"], ben["participant_id"]) == ("'=1+1", "<i>ben</i>")
    site.visitor().join(ana["link"], "moth")
    page.reload()
    expect(page.locator("tr", has_text="a first donation")).to_contain_text("joined")
    look(page, "people")
