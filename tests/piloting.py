"""Pressing keys in a Textual application, and reading its screen."""

import asyncio

import pytest


def screen(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


def drive(app, script, size=(80, 24)):
    """Runs `script(see)`, where `await see(text, *keys)` presses keys and waits for the text to show."""

    async def run():
        async with app.run_test(size=size) as pilot:

            async def see(expected, *keys):
                await pilot.press(*keys)
                for _ in range(400):
                    await pilot.pause()
                    if expected in screen(app):
                        return pilot
                    await asyncio.sleep(0.05)
                pytest.fail(f"no {expected!r} in\n{screen(app)}")

            await script(see)

    asyncio.run(run())
