// Adds SIG_GET, which Microsoft's C runtime has, to Wine's `signal`. Link it with --wrap=signal.
//
// Wine installs SIG_GET as if it were a handler. The signal-hook crate then chains to it, so Ctrl-C would crash.
typedef void (*Handler)(int);

#define SIG_DFL ((Handler)0)
#define SIG_GET ((Handler)2)

Handler __real_signal(int number, Handler handler);

Handler __wrap_signal(int number, Handler handler) {
  const Handler previous = __real_signal(number, handler == SIG_GET ? SIG_DFL : handler);
  if (handler == SIG_GET) __real_signal(number, previous);
  return previous;
}
