"""What everything else rests on: errors, JSON, files, text, tasks and sockets."""
