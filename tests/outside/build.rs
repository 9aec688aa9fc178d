fn main() {
    fanout::compile::build("shaders");
}
