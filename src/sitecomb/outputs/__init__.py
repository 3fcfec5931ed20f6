"""What a crawl produces. An output describes effects; the engine performs them."""
