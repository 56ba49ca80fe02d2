// A scan's state as plain words, so that a type of any size can be shuffled, shared and posted.

typedef Scanner::In In;
typedef Scanner::State State;
typedef Scanner::Out Out;

constexpr int WORDS = (sizeof(State) + 3) / 4;
static_assert(WORDS <= STATE_WORDS, "the state is larger than the host was told");
typedef Pack<u32, WORDS> Words;

DEVICE Words to_words(const State& state) {
    Words words = {};
    memcpy(&words, &state, sizeof(State));
    return words;
}

DEVICE State from_words(const Words& words) { return bit_cast<State>(words); }

// `b` joined to the `a` before it, if there is one. No identity takes part, since even a sum's would turn -0 into 0.
DEVICE State extend(bool has_a, const State& a, const State& b) { return has_a ? Scanner::merge(a, b) : b; }
