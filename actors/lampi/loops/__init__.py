"""What lampi needs of an event loop, written once for trio and asyncio."""
