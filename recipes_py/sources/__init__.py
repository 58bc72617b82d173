"""Where rows come from: the contract of a data source, and a frame in memory."""
