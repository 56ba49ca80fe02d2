// A launch that does nothing once its loop's condition has failed.

struct Guarded {
    Params launch;
    const u8* holds;
};

DEVICE void run(const Guarded& guarded) {
    begin();
    if (*guarded.holds) run(guarded.launch);
}
