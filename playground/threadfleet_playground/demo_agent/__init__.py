"""A scripted agent that speaks ACP v1 on stdio and really edits files. It calls no model.

It uses the standard library alone, and threads rather than asyncio, to start quickly.
"""
