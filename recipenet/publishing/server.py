"""Serves a RecipeNet model over HTTP: `python server.py FOLDER`. Beside the model's needs: starlette and uvicorn."""

import argparse
import asyncio
from pathlib import Path
from runpy import run_path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

_LARGEST_REQUEST = 2**20


def application(folder: str) -> Starlette:
    handler = run_path(str(Path(__file__).with_name("handler.py")))["EndpointHandler"](folder)
    turn = asyncio.Lock()

    async def health(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok"})

    async def answer(request: Request) -> JSONResponse:
        try:
            data = await request.json()
            async with turn:  # in a thread, so that health is answered meanwhile
                return JSONResponse(await asyncio.to_thread(handler, data if isinstance(data, dict) else {}))
        except (ValueError, TypeError, KeyError) as error:  # as pipelines refuse a bad recipe or parameter
            return JSONResponse({"error": str(error)}, 400)

    routes = [Route("/health", health), Route("/", answer, methods=["POST"])]
    return Starlette(routes=routes, max_body_size=_LARGEST_REQUEST)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the model's folder")
    parser.add_argument("--host", default="127.0.0.1", help="it asks for no password (default: this machine only)")
    parser.add_argument("--port", type=int, default=8000)
    arguments = parser.parse_args()
    uvicorn.run(application(arguments.folder), host=arguments.host, port=arguments.port)
