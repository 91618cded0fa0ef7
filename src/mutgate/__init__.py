"""mutgate: can these tests fail? The command line and the files are the interface; modules are private."""
