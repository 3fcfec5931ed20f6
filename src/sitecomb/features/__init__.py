"""Each feature plugs into the engine when the job asks for it. `jobs.registry` lists them."""
